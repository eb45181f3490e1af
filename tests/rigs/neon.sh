#!/bin/bash
# neon.sh [PYTHON_ARGUMENT...]: cross-compiles the kernels for aarch64, then runs an aarch64 Python under
# qemu: by default on tests/kernels. It needs no root. QEMU_FLAGS goes to qemu.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"
cd "$REPO"

# The host's own release, whose C library is the one that the cross compiler links against.
SUITE=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
VERSION=${PYTHON_OF[$SUITE]:-}
[[ -n $VERSION ]] || { echo "This rig needs Debian: ${!PYTHON_OF[*]}." >&2 && exit 1; }
ROOT=$CACHE/$SUITE-neon
PACKAGES=(hypothesis msgspec numpy opencv-contrib-python-headless pycocotools pytest pytest-timeout)

build_root() {
    mkdir -p "$CACHE"
    mmdebstrap --quiet --mode=chrootless --skip=check/chrootless,check/qemu --variant=extract --arch=arm64 \
        --include=python3,libpython3-dev,libstdc++6 "$SUITE" "$ROOT"
    [[ -e $ROOT/lib ]] || ln -s usr/lib "$ROOT/lib"
    pip install --target "$ROOT/packages" --no-compile --only-binary=:all: --python-version "$VERSION" \
        --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 "${PACKAGES[@]}"
}

# The modules land beside the host's own, under names that only an aarch64 Python looks for.
build_kernels() {
    local includes="-I$ROOT/usr/include/python$VERSION -idirafter $ROOT/usr/include"
    CC="aarch64-linux-gnu-gcc $includes" LDSHARED="aarch64-linux-gnu-gcc -shared" CFLAGS="-DNDEBUG -fwrapv" \
        SETUPTOOLS_EXT_SUFFIX=".cpython-${VERSION/./}-aarch64-linux-gnu.so" \
        "$VENV/bin/python" setup.py --quiet build_ext --inplace --build-temp build/aarch64
}

cached "$ROOT" "${PACKAGES[*]}" build_root >&2
build_kernels >&2
if (($# == 0)); then
    HOST_DIGESTS=$("$VENV/bin/python" -m tests.support.digests)
    export HOST_DIGESTS
    set -- -m pytest --quiet -p no:cacheprovider tests/kernels
fi
read -ra flags <<<"${QEMU_FLAGS:-}"
PYTHONPATH=$ROOT/packages:$REPO PYTHONHASHSEED=0 OPENBLAS_NUM_THREADS=1 PIDETECT_KERNELS=neon \
    exec qemu-aarch64 "${flags[@]}" -cpu cortex-a53 -L "$ROOT" "$ROOT/usr/bin/python3" "$@"
