#!/bin/bash
# Installs, upgrades or removes pidetect on Raspberry Pi OS or Debian. See docs/install.md.
set -euo pipefail
umask 022
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

CLONE=$(dirname "$(dirname "$(realpath "$0")")")
PREFIX=/opt/pidetect
COMMAND=/usr/local/bin/pidetect
UNITS=/usr/local/lib/systemd/system
CONFIG=/etc/pidetect

# shellcheck source-path=SCRIPTDIR
source "$CLONE/deploy/install/build.sh"
source "$CLONE/deploy/install/configure.sh"
source "$CLONE/deploy/install/services.sh"

usage() {
    cat <<EOF
Usage: sudo deploy/install.sh [OPTION]...
Installs pidetect from this clone, or upgrades it and keeps its config and state.

  --name NAME           the camera's name in topics (default: the host name)
  --broker HOST[:PORT]  the MQTT broker (default: localhost)
  --username USER       log in to the broker as USER
  --password-file FILE  with the password in FILE, which is copied
  --local-broker        install Mosquitto, listening on this machine only
  --set KEY=VALUE       any other setting; may be repeated
  --coordinator         set up the coordinator, and apply these options to it
  --camera              set up the camera beside an installed coordinator
  --uninstall           remove the program, and keep config and state
  --purge               remove config, state and service users too
EOF
}

say() { echo "==> $*"; }

fail() {
    echo "install.sh: $*" >&2
    exit 1
}

action=install_or_upgrade
role=
password_file=
local_broker=false
settings=()

parse_options() {
    local parsed
    parsed=$(getopt -n install.sh -o h -l name:,broker:,username:,password-file:,local-broker,set: \
        -l coordinator,camera,uninstall,purge,help -- "$@") || exit 1
    eval set -- "$parsed"
    while [[ $1 != -- ]]; do
        case $1 in
            --name) settings+=("name=$2") && shift ;;
            --broker) parse_broker "$2" && shift ;;
            --username) settings+=("mqtt.username=$2") && shift ;;
            --password-file) password_file=$2 && shift ;;
            --local-broker) local_broker=true ;;
            --set)
                [[ $2 == ?*=* ]] || fail "--set takes KEY=VALUE"
                settings+=("$2") && shift
                ;;
            --coordinator | --camera)
                [[ -z $role ]] || fail "set up the camera and the coordinator in one run each"
                role=${1#--}
                ;;
            --uninstall) [[ $action == purge ]] || action=uninstall ;;
            --purge) action=purge ;;
            -h | --help) usage && exit ;;
        esac
        shift
    done
    (($# == 1)) || fail "unexpected argument '$2': see --help"
    [[ -z $password_file || (-r $password_file && ! -d $password_file) ]] || fail "cannot read $password_file"
}

parse_broker() {
    local pattern='^(\[([0-9a-fA-F:]+)\]|([^]:/@[]+))(:([0-9]+))?$'
    [[ $1 =~ $pattern ]] || fail "--broker takes HOST, HOST:PORT or [IPV6]:PORT"
    settings+=("mqtt.host=${BASH_REMATCH[2]}${BASH_REMATCH[3]}")
    [[ -z ${BASH_REMATCH[5]} ]] || settings+=("mqtt.port=${BASH_REMATCH[5]}")
}

check_machine() {
    ((EUID == 0)) || fail "run this with sudo"
    [[ -d /run/systemd/system && -x /usr/bin/apt-get ]] || fail "this needs apt and a running systemd"
    exec {lock}>/run/pidetect-install.lock
    flock -n "$lock" || fail "another install is running"
}

install_or_upgrade() {
    choose_role
    previous=$(readlink "$PREFIX/current" || true)
    release=$PREFIX/releases/$(date +%Y%m%d-%H%M%S)-$$
    switched=false
    trap undo EXIT

    say "Installing packages"
    install_packages
    say "Building $release, which takes some minutes on a Pi"
    build_release "$release"
    say "Writing $(config_file)"
    configure
    say "Starting"
    list_services
    databases discard # Those of an install that lost its power.
    switched=true
    save_databases
    switch_to "$release"
    if ! restart_services; then
        [[ -n $previous ]] || trap - EXIT # With nothing to go back to, leave it to be looked at.
        fail "pidetect did not become ready"
    fi

    trap - EXIT
    tidy_up "$release"
    report
}

# Runs after any failure or interruption, a dropped SSH connection included.
undo() {
    set +e
    trap '' INT HUP TERM PIPE
    restore_config
    if $switched && [[ -n $previous ]]; then
        switch_to "$previous"
        go_back_to_old_services
        say "Went back to $previous" >&2
    elif [[ -n $previous && ${#settings[@]} -gt 0 ]]; then
        systemctl try-reload-or-restart "$(service_name)" # It may have taken up the new settings.
    fi
    tidy_up "$(readlink "$PREFIX/current")"
    exit 1
}

report() {
    say "Installed $("$COMMAND" --version)"
    [[ -z $joined ]] || say "Log in again, so that $joined can use pidetect without sudo"
    if [[ $role == camera ]]; then
        cd / && runuser -u pidetect -- "$COMMAND" doctor
    else
        systemctl --no-pager --lines=5 status pidetect-coordinator
    fi
}

uninstall() {
    remove_services
    rm -rf "$COMMAND" "$PREFIX"
    say "Removed pidetect. The packages that apt installed are still there"
    [[ $action == purge ]] || say "Kept $CONFIG and /var/lib/pidetect*, which --purge removes"
}

purge() {
    uninstall
    remove_config_and_state
    say "Removed its config, state and users"
}

parse_options "$@"
check_machine
"$action"
