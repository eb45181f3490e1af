#!/bin/bash
# appliance.sh SUITE: boots Debian with its real systemd and no network, and runs
# inside/appliance.sh there: install, faults, upgrade, roll-back and uninstall.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"
isolate "$@"

SUITE=$1
BASE=$CACHE/$SUITE
ROOT=$SCRATCH/root
declare -A PICAMERA2_OF=([bookworm]=0.3.31 [trixie]=0.3.38)
# Bookworm's was built against NumPy 1, and stops importing if an install brings in NumPy 2.
declare -A SIMPLEJPEG_OF=([bookworm]=1.6.6 [trixie]=1.8.2)
PICAMERA2_NEEDS=python3-numpy,python3-pil,python3-piexif,python3-prctl,python3-av

build_base() {
    mmdebstrap --quiet --variant=apt --dpkgopt=force-unsafe-io --aptopt='Acquire::Retries "0"' \
        --include=systemd,systemd-sysv,dbus,sudo,passwd,python3,ccache,jq,curl "$SUITE" "$BASE"
    if [[ $SUITE == trixie ]]; then
        # Trixie's own libcamera has a virtual camera too, but one without YUV420.
        sed -n '1s/ trixie / trixie-backports /p' "$BASE/etc/apt/sources.list" \
            >"$BASE/etc/apt/sources.list.d/backports.list"
        printf 'Package: src:libcamera\nPin: release n=trixie-backports\nPin-Priority: 990\n' \
            >"$BASE/etc/apt/preferences.d/libcamera"
        PICAMERA2_NEEDS+=,python3-libcamera,libcamera-ipa
    fi
    package_picamera2
    chroot "$BASE" sh -ec 'apt-get -qq update; useradd --create-home --shell /bin/bash owner'
    echo 'owner ALL=(ALL) NOPASSWD: ALL' >"$BASE/etc/sudoers.d/owner"
    # Downloaded only: the installer has to ask for each of them.
    chroot "$BASE" apt-get -qq install --download-only --no-install-recommends gcc libc6-dev procps \
        python3-dev python3-systemd python3-venv python3-picamera2 mosquitto mosquitto-clients
}

# Raspberry Pi's archive is not Debian's, so PyPI's picamera2 stands in for its package.
package_picamera2() {
    local package=$SCRATCH/package archive=$BASE/srv/archive version=${PICAMERA2_OF[$SUITE]}
    local modules=$package/usr/lib/python3/dist-packages
    pip install --target "$modules" --no-deps --no-compile --only-binary=:all: \
        --python-version "${PYTHON_OF[$SUITE]}" "picamera2==$version" "simplejpeg==${SIMPLEJPEG_OF[$SUITE]}" videodev2
    sed -i '1i import rig_camera' "$modules/picamera2/__init__.py"
    echo 'rig_camera.connect()' >>"$modules/picamera2/__init__.py"
    mkdir -p "$package/DEBIAN" "$archive"
    cat >"$package/DEBIAN/control" <<EOF
Package: python3-picamera2
Version: $version
Architecture: amd64
Maintainer: pidetect
Depends: $PICAMERA2_NEEDS
Description: picamera2 for the test rig
EOF
    dpkg-deb --build -Zgzip "$package" "$archive/picamera2.deb" >/dev/null
    (cd "$archive" && dpkg-scanpackages . >Packages 2>/dev/null)
    echo 'deb [trusted=yes] file:/srv/archive ./' >"$BASE/etc/apt/sources.list.d/picamera2.list"
}

plug_in_camera() {
    local modules=$ROOT/usr/lib/python3/dist-packages
    mkdir -p "$modules"
    cp "$RIGS/inside/rig_camera.py" "$modules"
    if [[ $SUITE == bookworm ]]; then
        # Debian 12's libcamera has neither a virtual camera nor a Python binding.
        cp "$REPO"/tests/support/fake_pi/*.py "$modules"
    else
        (cd "$REPO" && "$VENV/bin/python" -m tests.rigs.virtual_camera "$ROOT")
    fi
}

boot() {
    local cgroup status=0
    cat >"$ROOT/etc/systemd/system/rig.service" <<EOF
[Unit]
Wants=multi-user.target dbus.service
After=multi-user.target
SuccessAction=exit
FailureAction=exit
[Service]
Type=oneshot
ExecStart=/bin/bash /src/tests/rigs/inside/appliance.sh
StandardOutput=append:/var/log/rig.log
EOF
    touch "$ROOT/var/log/rig.log"
    cgroup=$(findmnt --first-only -n -t cgroup2 -o TARGET)/pidetect-rig-$$
    mkdir "$cgroup"
    (
        echo $BASHPID >"$cgroup/cgroup.procs"
        # nspawn wants a cgroup tree and a /run of its own where the host runs no systemd.
        # shellcheck disable=SC2016
        exec unshare --mount --cgroup --pid --fork --kill-child --mount-proc sh -ec '
            mount -t tmpfs tmpfs /run
            mount -t tmpfs tmpfs /sys/fs/cgroup
            mount -t cgroup2 cgroup2 /sys/fs/cgroup
            exec timeout --kill-after=20 1h systemd-nspawn --quiet --boot --register=no --keep-unit \
                --private-network --link-journal=no --console=pipe --directory "$0" systemd.unit=rig.service' "$ROOT"
    ) </dev/null >/dev/null &
    tail --pid=$! -n +1 -f "$ROOT/var/log/rig.log"
    wait $! || status=$?
    find "$cgroup" -depth -type d -exec rmdir {} +
    return $status
}

cached "$BASE" "$(declare -f package_picamera2) $PICAMERA2_NEEDS" build_base
cached "$BASE-wheels" "$(requirements)" fetch_all_wheels "$BASE-wheels" "$SUITE" x86_64
overlay "$BASE"
offer_wheels "$BASE-wheels"
plug_in_camera
echo rig >"$ROOT/etc/hostname"
echo '127.0.0.1 localhost rig' >"$ROOT/etc/hosts"
# The scenario builds the same kernels several times.
ln -s /usr/bin/ccache "$ROOT/usr/local/bin/x86_64-linux-gnu-gcc"
boot
say "$SUITE: passed"
