# shellcheck shell=bash disable=SC2034,SC2154 # It shares its variables with install.sh.
# Points systemd at a release, and finds out whether it works.

# A release that crashes on its first frames has said that it is ready by then.
SETTLE_SECONDS=10
PATTERNS=(pidetect.service 'pidetect@*.service' pidetect-coordinator.service)

running_services() {
    systemctl list-units --plain --no-legend --state=active,activating,reloading "${PATTERNS[@]}" | cut -d ' ' -f 1
}

enabled_services() {
    find /etc/systemd/system/multi-user.target.wants \
        \( -name pidetect.service -o -name 'pidetect@*.service' -o -name pidetect-coordinator.service \) -printf '%f\n'
}

# An upgrade leaves a service alone if its owner has both stopped and disabled it.
list_services() {
    mapfile -t were_running < <(running_services)
    newly_enabled=()
    if $role_is_new || [[ -z $previous ]]; then newly_enabled=("$(service_name).service"); fi
    mapfile -t services < <(printf '%s\n' "${were_running[@]}" "${newly_enabled[@]}" "$(enabled_services)" |
        sort -u | grep .)
}

switch_to() {
    sync # A power cut must not leave the link pointing at files that never reached the card.
    install -D -m 644 -t "$UNITS" "$1"/systemd/*.service
    ln -sfn "$1" "$PREFIX/next"
    mv -T "$PREFIX/next" "$PREFIX/current"
    ln -sfn "$PREFIX/current/bin/pidetect" "$COMMAND"
    systemctl daemon-reload
}

# As each folder's owner, so that root follows no link that a service has made there.
databases() {
    local folder
    for folder in /var/lib/pidetect /var/lib/pidetect-*; do
        [[ ! -d $folder ]] ||
            runuser -u "$(stat -L -c %U "$folder")" -- python3 -I - "$1" "$folder" <"$CLONE/deploy/install/databases.py"
    done
}

# Another version may migrate them, after which the old one would not start.
save_databases() {
    [[ -n $previous && $("$previous/bin/pidetect" --version) != "$("$release/bin/pidetect" --version)" ]] || return 0
    ((${#services[@]} == 0)) || systemctl stop "${services[@]}"
    databases save
}

restart_services() {
    local started
    ((${#services[@]})) || return 0
    ((${#newly_enabled[@]} == 0)) || systemctl enable --quiet "${newly_enabled[@]}"
    if systemctl restart "${services[@]}"; then
        started=$(systemctl show -P InvocationID -P MainPID "${services[@]}")
        sleep "$SETTLE_SECONDS"
        [[ $(systemctl show -P InvocationID -P MainPID "${services[@]}") != "$started" ]] || return 0
    fi
    journalctl --no-pager --lines=20 "${services[@]/#/--unit=}" >&2
    return 1
}

go_back_to_old_services() {
    ((${#newly_enabled[@]} == 0)) || systemctl disable --quiet "${newly_enabled[@]}"
    systemctl stop "${services[@]}"
    databases restore
    ((${#were_running[@]} == 0)) || systemctl start "${were_running[@]}"
}

remove_services() {
    local service
    for service in $( (running_services && enabled_services) | sort -u); do
        systemctl disable --quiet --now "$service"
    done
    rm -f "$UNITS"/pidetect{,@,-coordinator}.service
    systemctl daemon-reload
    systemctl reset-failed "${PATTERNS[@]}" 2>/dev/null || true
}
