#!/bin/bash
# arm.sh ARCHITECTURE SUITE: runs the installer's build in an arm64 or armhf Debian root under qemu,
# then what it built. The compiler alone is not emulated: it is that suite's cross compiler.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"
isolate "$@"

ARCHITECTURE=$1
SUITE=$2
BASE=$CACHE/$SUITE-$ARCHITECTURE
ROOT=$SCRATCH/root
PACKAGES=base-files,bash,dash,coreutils,tar,libc-bin,libc6-dev,python3-dev,python3-numpy,python3-systemd,python3-venv

case $ARCHITECTURE in
    arm64)
        TRIPLET=aarch64-linux-gnu MACHINE=aarch64 QEMU=aarch64 FLAGS=
        CPUS=(cortex-a53=neon)
        PACKAGES+=,libstdc++6 # For PyPI's OpenCV. On a whole system apt itself brings it.
        ;;
    armhf)
        # Raspberry Pi OS compiles for a Zero W. Debian needs ARMv7, but that can lack NEON too.
        TRIPLET=arm-linux-gnueabihf MACHINE=armv7l QEMU=arm FLAGS='-march=armv6+fp -marm'
        CPUS=(cortex-a7=neon 'cortex-a9,neon=off=plain')
        PACKAGES+=,python3-av,python3-opencv
        ;;
esac

build_base() {
    mmdebstrap --quiet --variant=extract --arch="$ARCHITECTURE" --include="$PACKAGES" "$SUITE" "$BASE"
    mmdebstrap --quiet --variant=extract --include="base-files,gcc-$TRIPLET" "$SUITE" "$SCRATCH/compiler"
    tar -C "$SCRATCH/compiler" -c . | tar -C "$BASE" --skip-old-files -x
    # No package has been configured, so do what their scripts would have.
    (cd "$BASE/usr/lib/$TRIPLET" && ln -s blas/libblas.so.3 lapack/liblapack.so.3 .)
    if [[ ! -L $BASE/bin ]]; then ln -sf dash "$BASE/bin/sh"; fi
    cat "$BASE"/usr/share/ca-certificates/mozilla/*.crt >"$BASE/etc/ssl/certs/ca-certificates.crt"
    echo 'root:x:0:0::/root:/bin/sh' >"$BASE/etc/passwd"
}

fetch_packages() {
    if [[ $ARCHITECTURE == arm64 ]]; then
        fetch_all_wheels "$BASE-wheels" "$SUITE" "$MACHINE"
    else
        # Like a Pi without piwheels, it gets no OpenCV, PyAV or NumPy from pip, and has to compile msgspec.
        fetch_wheels "$BASE-wheels" "$SUITE" "$MACHINE" setuptools-scm \
            --requirement <(requirements | grep -Ev '^(av|numpy|opencv|msgspec)')
        pip download --dest "$BASE-wheels" --no-deps --no-binary=msgspec msgspec
    fi
}

# A user namespace has a table of binary formats of its own, so the host's stays as it is.
# shellcheck disable=SC2016
IN_ROOT=(unshare --map-root-user --mount sh -ec '
    mount -t binfmt_misc binfmt_misc /proc/sys/fs/binfmt_misc
    cat "/usr/lib/binfmt.d/qemu-$0.conf" >/proc/sys/fs/binfmt_misc/register
    exec env -i PATH=/usr/sbin:/usr/bin:/bin QEMU_CPU="$QEMU_CPU" chroot "$@"' "$QEMU" "$ROOT")

cached "$BASE" "$PACKAGES" build_base
cached "$BASE-wheels" "$(requirements)" fetch_packages
overlay "$BASE"
build_reference "$ROOT/src"
offer_wheels "$BASE-wheels"
mkdir -p "$ROOT"/{dev,proc,tmp}
mount --rbind /dev "$ROOT/dev"
mount --rbind /proc "$ROOT/proc"

say "Building for $SUITE on $ARCHITECTURE"
# shellcheck disable=SC2016
QEMU_CPU=${CPUS[0]%=*} "${IN_ROOT[@]}" env CC="$TRIPLET-gcc $FLAGS" bash -euo pipefail -c '
    CLONE=/src PREFIX=/opt/pidetect role=coordinator
    source $CLONE/deploy/install/build.sh
    build_release $PREFIX/current'

for cpu in "${CPUS[@]}"; do
    export QEMU_CPU=${cpu%=*}
    say "Running on $QEMU_CPU, which should choose ${cpu##*=}"
    "${IN_ROOT[@]}" /opt/pidetect/current/bin/python -I -c \
        'from pidetect.kernels.builds import chosen; print(chosen())' | grep -x "${cpu##*=}"
    smoke "${IN_ROOT[@]}" /opt/pidetect/current/bin/pidetect
done
say "$SUITE on $ARCHITECTURE: passed"
