#!/bin/bash
# The life of an installation, as its owner would live it. Runs in the root that appliance.sh boots.
set -eEuo pipefail
trap 'echo "FAILED at line $LINENO: $BASH_COMMAND"; journalctl --no-pager --lines=30 --unit="pidetect*"' ERR
[[ $(systemd-detect-virt --container) == systemd-nspawn ]]
cd /src
chown -R owner: .

step() { printf '\n--- %s\n' "$*"; }
as_owner() { runuser -u owner -- "$@"; }
installer() { as_owner sudo deploy/install.sh "$@"; }
refuses() { if "$@"; then return 1; fi; }
has() { grep -E "$1" >/dev/null; }
shows() {
    local text
    text=$(cat)
    echo "$text"
    has "$1" <<<"$text"
}
property() { systemctl show -P "$1" "${2:-pidetect}"; }
is() { [[ $(property "$1" "${3:-}") == "$2" ]]; }
is_not() { [[ $(property "$1" "${3:-}") != "$2" ]]; }
message() { mosquitto_sub -C 1 -W 90 -t "pidetect/$1"; }
says() { message "$1" | jq -e "$2" >/dev/null; }
is_online() { [[ $(message "$1/availability") == online ]]; }

eventually() {
    local deadline=$((SECONDS + 120))
    until "$@"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.5
    done
}

# Whatever ended the old process, a new one must be up and seeing.
restarts_after() {
    local old
    old=$(property InvocationID)
    kill "-$1" "$(property MainPID)"
    eventually is_not InvocationID "$old"
    eventually is SubState running
    says porch/foreground '.v == 1'
}

exposure_is_low() { systemd-analyze security --threshold=20 "$1" | tail -1; }

step "Bad options change nothing"
refuses as_owner deploy/install.sh
refuses installer --broker mqtt://host
refuses installer --password-file /absent
[[ ! -e /opt/pidetect ]]

step "Install, on $(systemctl --version | head -1)"
python3 tests/rigs/inside/peak_memory.py runuser -u owner -- sudo deploy/install.sh --name porch --local-broker
[[ -z $(find . ! -user owner) ]]
id -nG owner | has pidetect
cmp deploy/mosquitto-local.conf /etc/mosquitto/conf.d/pidetect.conf
/opt/pidetect/current/bin/python -I -c 'import cv2, numpy, simplejpeg; print(numpy.__file__, cv2.__version__)' |
    shows ^/usr/lib/python3/
grep -c '^#' /etc/pidetect/config.toml >/dev/null
refuses runuser -u nobody -- cat /etc/pidetect/config.toml

step "It is ready, confined, and publishing what the camera sees"
is ActiveState active
is UnitFileState enabled
[[ $(ps -o user= -p "$(property MainPID)") == pidetect ]]
grep -q 'Seccomp:.2' "/proc/$(property MainPID)/status"
exposure_is_low pidetect
is_online porch
eventually says porch/foreground '.keypoints | length > 20'
says porch/event '.camera == "porch"'
property StatusText | shows .
journalctl --quiet PIDETECT_CAMERA=porch | has running

step "From inside its sandbox it can ask whether the clock is synchronised"
systemctl cat pidetect | sed -E '/^(Restart|RuntimeDirectory|Watchdog)/d; s/^Type=.*/Type=oneshot/
    s/^ExecStart=.*/ExecStart=timedatectl show --value --property=NTPSynchronized/' >/run/systemd/system/ask.service
systemctl start ask

step "Its owner tunes it without sudo, and without a restart"
pid=$(property MainPID)
as_owner pidetect status
as_owner pidetect snapshot /tmp/snapshot.jpg
as_owner pidetect config set detector.mode pbas
eventually says porch/status '.mode == "pbas"'
sed -i 's/^mode = "pbas"/mode = "lfbbm+"/' /etc/pidetect/config.toml
systemctl reload pidetect
eventually says porch/status '.mode == "lfbbm+"'
is MainPID "$pid"

step "Clips are written inside the sandbox, by apt's PyAV, and can be replayed"
/opt/pidetect/current/bin/python -I -c 'import av; print(av.__file__)' | shows ^/usr/lib/python3/
as_owner pidetect config set clips.enabled true
eventually says porch/event '.type == "end" and .clip'
as_owner pidetect config set clips.enabled false
as_owner pidetect replay "$(find /var/lib/pidetect/clips -name '*.mp4' | sort | tail -1)" | shows 640x480
as_owner pidetect record 2 /tmp/recorded.mp4

step "A bad file leaves it running, and does not make it restart for ever"
cp /etc/pidetect/config.toml /tmp/good.toml
echo 'not toml' >>/etc/pidetect/config.toml
systemctl reload pidetect
eventually is SubState running
says porch/foreground '.v == 1'
is MainPID "$pid"
refuses systemctl restart pidetect
eventually is ActiveState failed
is ExecMainStatus 78
cat /tmp/good.toml >/etc/pidetect/config.toml
systemctl start pidetect

step "It comes back after a crash, and after a hang"
restarts_after KILL
restarts_after STOP
journalctl --unit=pidetect | has 'Watchdog timeout'

step "A second camera"
as_owner cp /etc/pidetect/config.toml /etc/pidetect/garden.toml
as_owner pidetect config set --instance garden name garden camera.source mock:1
systemctl enable --now pidetect@garden
exposure_is_low pidetect@garden
eventually is_online garden
as_owner pidetect status --instance garden --json | jq -e '.camera == "garden"' >/dev/null

step "An upgrade adds the coordinator, on a listener with a password, and keeps config and state"
echo 'open sesame' >/tmp/password
mosquitto_passwd -b -c /etc/mosquitto/users hub "$(</tmp/password)"
chown mosquitto: /etc/mosquitto/users
printf '%s\n' 'per_listener_settings true' 'listener 1883 127.0.0.1' 'allow_anonymous true' \
    'listener 1884 127.0.0.1' 'password_file /etc/mosquitto/users' >/etc/mosquitto/mosquitto.conf
systemctl restart mosquitto
events=$(message porch/event | jq .seq)
sed -i 's/^VERSION = .*/VERSION = "98.0"/' pidetect/version.py
installer --coordinator --broker 127.0.0.1:1884 --username hub --password-file /tmp/password
cmp /tmp/good.toml /etc/pidetect/config.toml
for camera in porch garden; do eventually says "$camera/status" '.version == "98.0"'; done
says porch/event ".seq > $events"
[[ $(find /opt/pidetect/releases -mindepth 1 -maxdepth 1 | wc -l) == 1 ]]
exposure_is_low pidetect-coordinator
lists() { curl -sf "http://127.0.0.1:8080/api/$1" | jq -e "length >= $2" >/dev/null; }
eventually lists cameras 2
eventually lists events 1
refuses runuser -u pidetect-coordinator -- cat /etc/pidetect/config.toml
refuses runuser -u pidetect -- cat /etc/pidetect/coordinator-mqtt-password

# Whatever went wrong, the last good release must be running on the last good config.
is_undone() {
    pidetect --version | has 98.0
    cmp /tmp/good.toml /etc/pidetect/config.toml
    [[ $(find /opt/pidetect/releases -mindepth 1 -maxdepth 1 | wc -l) == 1 ]]
    [[ -z $(find /var/lib/pidetect* -name before-upgrade) ]]
    for unit in pidetect pidetect@garden pidetect-coordinator; do is SubState running $unit; done
    eventually is_online porch
    says porch/status '.version == "98.0"'
}
sed -i 's/^VERSION = .*/VERSION = "99.0"/' pidetect/version.py
cp pidetect/cli/run.py /tmp/run.py

step "An upgrade with a bad setting changes nothing"
pid=$(property MainPID)
refuses installer --name 'a/b'
is MainPID "$pid"
is_undone

step "Nor does one that loses its SSH connection"
refuses timeout --signal=HUP 5 deploy/install.sh
eventually flock -n /run/pidetect-install.lock true
is MainPID "$pid"
is_undone

step "An upgrade that never becomes ready is rolled back"
echo 'raise SystemExit(1)' >>pidetect/cli/run.py
refuses installer --name other
is_undone

step "So is one that migrates its databases, and crashes just after"
for module in node/uplink/outbox_file coordinator/tables; do
    echo 'MIGRATIONS.append("CREATE TABLE newer (row);")' >>"pidetect/$module.py"
done
cp /tmp/run.py pidetect/cli/run.py
echo 'import signal; signal.alarm(8)' >>pidetect/cli/run.py
refuses installer
is_undone

step "Uninstall keeps config and state, and purge does not"
installer --uninstall
[[ $(message porch/availability) == offline ]]
[[ ! -e /opt/pidetect && ! -L /usr/local/bin/pidetect && -s /etc/pidetect/config.toml ]]
[[ -n $(ls /var/lib/pidetect) && -z $(find /etc/systemd /usr/local -name 'pidetect*') ]]
refuses pgrep -u pidetect,pidetect-coordinator
installer --purge
[[ -z $(find /etc /var/lib /run -maxdepth 1 -type d -name 'pidetect*') ]]
refuses grep pidetect /etc/passwd /etc/group

step "A coordinator alone starts no camera"
cp /tmp/run.py pidetect/cli/run.py
installer --coordinator
eventually lists cameras 2
is UnitFileState disabled
[[ ! -e /etc/pidetect/config.toml ]]

step "A camera that is not there is installed all the same, and doctor says what is wrong"
refuses installer --camera --set camera.source=pi:1 | shows 'camera 1 was not found'
is SubState running
