# shellcheck shell=bash disable=SC2034,SC2154 # It shares its variables with install.sh.
# The service users and their config files. `role` is what this run sets up: camera or coordinator.

SAVED_CONFIG=$WORK/config
joined=

choose_role() {
    if [[ -z $role ]]; then
        role=camera
        if [[ -e $CONFIG/coordinator.toml && ! -e $CONFIG/config.toml ]]; then role=coordinator; fi
    fi
    role_is_new=false
    [[ -e $(config_file) ]] || role_is_new=true
}

# The name of the role's user, group and unit.
service_name() { if [[ $role == camera ]]; then echo pidetect; else echo pidetect-coordinator; fi; }

config_file() { if [[ $role == camera ]]; then echo "$CONFIG/config.toml"; else echo "$CONFIG/$role.toml"; fi; }

configure() {
    local group setting pairs=()
    group=$(service_name)
    add_service_user pidetect
    add_service_user "$group"
    usermod --append --groups video pidetect

    [[ -d $CONFIG ]] || install -d -m 2775 -g pidetect "$CONFIG"
    cp -a "$CONFIG" "$SAVED_CONFIG.part"
    mv "$SAVED_CONFIG.part" "$SAVED_CONFIG"
    if $role_is_new; then install -m 660 -g "$group" "$CLONE/deploy/config.example.toml" "$(config_file)"; fi
    if [[ -n $password_file ]]; then
        # By way of a copy, in case the file given is the installed one.
        install -m 640 -g "$group" "$password_file" "$WORK/password"
        mv "$WORK/password" "$CONFIG/$role-mqtt-password"
        settings+=("mqtt.password_file=$CONFIG/$role-mqtt-password")
    fi
    for setting in "${settings[@]}"; do pairs+=("${setting%%=*}" "${setting#*=}"); done
    ((${#pairs[@]} == 0)) || "$release/bin/pidetect" config set --config "$(config_file)" -- "${pairs[@]}"
}

# Whoever ran sudo joins the user's group, to change settings and reach the daemon.
add_service_user() {
    getent group "$1" >/dev/null || groupadd --system "$1"
    getent passwd "$1" >/dev/null ||
        useradd --system --gid "$1" --no-create-home --home-dir /nonexistent --shell /usr/sbin/nologin "$1"
    if [[ ${SUDO_USER:-root} != root && " $(id -nG "$SUDO_USER") " != *" $1 "* ]]; then
        usermod --append --groups "$1" "$SUDO_USER"
        joined=$SUDO_USER
    fi
}

restore_config() {
    [[ -d $SAVED_CONFIG ]] || return 0
    if $role_is_new; then rm -f "$(config_file)"; fi
    cp -a "$SAVED_CONFIG/." "$CONFIG"
    rm -rf "$SAVED_CONFIG"
}

remove_config_and_state() {
    local user folder
    rm -rf "$CONFIG"
    for user in pidetect pidetect-coordinator; do
        getent passwd "$user" >/dev/null || continue
        for folder in /var/lib/pidetect /var/lib/pidetect-*; do
            if [[ -d $folder && $(stat -c %U "$folder") == "$user" ]]; then rm -rf "$folder"; fi
        done
        userdel "$user" 2>/dev/null # It remarks on the group's other members.
        if getent group "$user" >/dev/null; then groupdel "$user"; fi
    done
}
