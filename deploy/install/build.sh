# shellcheck shell=bash disable=SC2034,SC2154 # It shares its variables with install.sh.
# Builds a release: a venv over apt's Python, NumPy and picamera2, with the units that go with it.

# Not /tmp, which Trixie keeps in memory.
WORK=$PREFIX/work
# The first that can cancel a capture, without which a stalled camera never closes.
OLDEST_PICAMERA2=0.3.20
SOURCES=(pyproject.toml setup.py MANIFEST.in README.md cython_ext pidetect)

# Not uname, since a 32-bit system usually runs a 64-bit kernel.
is_32_bit() { [[ $(getconf LONG_BIT) == 32 ]]; }

in_apt() { apt-cache policy "$1" 2>/dev/null | grep 'Candidate: [0-9]' >/dev/null; }

install_packages() {
    export DEBIAN_FRONTEND=noninteractive
    local packages=(gcc libc6-dev procps python3-dev python3-numpy python3-systemd python3-venv)
    apt-get -qq update || say "Going on with apt's lists as they are"
    if [[ $role == camera ]]; then
        if LC_ALL=C in_apt python3-picamera2; then
            packages+=(python3-picamera2)
        else
            say "apt has no python3-picamera2, so only USB and RTSP cameras will work"
        fi
    fi
    if is_32_bit; then packages+=(python3-av python3-opencv); fi
    if $local_broker; then packages+=(mosquitto mosquitto-clients); fi
    apt-get -qq -o DPkg::Lock::Timeout=600 install --no-install-recommends --no-upgrade "${packages[@]}"
    if [[ ${packages[*]} == *picamera2* ]]; then check_picamera2; fi
    if $local_broker; then start_local_broker; fi
}

# An old one is not upgraded here, since it must match the libcamera and the kernel.
check_picamera2() {
    local version
    version=$(dpkg-query -W -f='${Version}' python3-picamera2)
    dpkg --compare-versions "$version" ge "$OLDEST_PICAMERA2" ||
        fail "picamera2 $version is older than $OLDEST_PICAMERA2: run 'sudo apt full-upgrade', reboot, and try again"
}

start_local_broker() {
    local queue='^[[:space:]]*max_queued_' own=/etc/mosquitto/conf.d/pidetect.conf
    # An owner who has set the length of its queues keeps that.
    if [[ ! -e $own ]] && ! grep -qsE "$queue" /etc/mosquitto/mosquitto.conf /etc/mosquitto/conf.d/*.conf; then
        install -D -m 644 "$CLONE/deploy/mosquitto-local.conf" "$own"
    fi
    systemctl enable --quiet mosquitto
    systemctl reload-or-restart mosquitto
}

build_release() {
    local release=$1 extras=systemd
    /usr/bin/python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "pidetect needs Python 3.11, as in Bookworm, or later"
    if [[ $role == coordinator || -e $CONFIG/coordinator.toml ]]; then extras+=,coordinator; fi

    # A build in place would leave root's files in the clone.
    rm -rf "$WORK"
    mkdir -p "$WORK/source"
    tar -C "$CLONE" --exclude='*.so' --exclude=__pycache__ --mode=a+rX -c "${SOURCES[@]}" |
        tar -C "$WORK/source" --no-same-owner -x

    /usr/bin/python3 -m venv --system-site-packages "$release"
    constraints >"$WORK/constraints.txt"
    if is_32_bit; then declare_apts_opencv "$release"; fi
    build_wheel "$release"
    pip_install "$release" --constraint "$WORK/constraints.txt" "$(echo "$WORK"/*.whl)[$extras]"
    "$release/bin/python" -I -c 'import cv2, pidetect; pidetect.Detector()'
    install -D -m 644 -t "$release/systemd" "$CLONE"/systemd/*.service
}

# Runs Python so as to fit a Zero 2 W's memory. The --params make gcc collect its garbage sooner.
frugally() {
    TMPDIR=$WORK CFLAGS="-O2 -g0 --param=ggc-min-expand=20 --param=ggc-min-heapsize=32768" nice "$1/bin/python" "${@:2}"
}

pip_install() {
    frugally "$1" -m pip install --quiet --no-cache-dir --disable-pip-version-check --prefer-binary "${@:2}"
}

# By hand, since a pip that waited for Cython would add its memory to the peak.
build_wheel() (
    cd "$WORK/source" || exit
    "$1/bin/python" -I -c 'import tomllib
print(*tomllib.load(open("pyproject.toml", "rb"))["build-system"]["requires"], sep="\n")' >"$WORK/tools.txt"
    pip_install "$1" --target "$WORK/tools" --requirement "$WORK/tools.txt"
    PYTHONPATH=$WORK/tools frugally "$1" -c 'import setuptools.build_meta as backend; backend.build_wheel("..")' \
        >"$WORK/build.log" 2>&1 || { tail -n 30 "$WORK/build.log" >&2 && fail "the kernels did not compile"; }
)

# A second NumPy in the venv would hide apt's, and break the picamera2 that was built against it.
constraints() {
    local numpy
    numpy=$(/usr/bin/python3 -I -c 'import numpy; print(numpy.__version__)')
    echo "numpy==$numpy"
    # pip would get here by itself, but only after downloading every later OpenCV.
    if [[ $numpy == 1.* ]]; then echo "opencv-python-headless<4.12"; fi
}

# PyPI has no 32-bit OpenCV. apt's is the same module, but pip must be told that.
declare_apts_opencv() {
    local version record
    version=$(/usr/bin/python3 -I -c 'import cv2; print(cv2.__version__)')
    record=$(echo "$1"/lib/python3*/site-packages)/opencv_python_headless-$version.dist-info
    mkdir "$record"
    printf 'Metadata-Version: 2.1\nName: opencv-python-headless\nVersion: %s\n' "$version" >"$record/METADATA"
}

# Removes everything but the release that is named.
tidy_up() {
    local old
    rm -rf "$WORK"
    databases discard
    for old in "$PREFIX"/releases/*; do
        [[ $old == "$1" ]] || rm -rf "$old"
    done
}
