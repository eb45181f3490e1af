#!/bin/bash
# Runs the tests of the kernels and the detector on a copy built with AddressSanitizer and UBSan.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"

SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT
copy_source "$SCRATCH/source"
cd "$SCRATCH/source"

SANITIZE="-fsanitize=address,undefined -fno-sanitize-recover=all"
CFLAGS="$SANITIZE -fwrapv" LDFLAGS=$SANITIZE "$VENV/bin/python" setup.py --quiet build_ext --inplace
# Python itself frees little at exit. The tests of resident memory would measure the sanitizer's own.
LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so)" PYTHONMALLOC=malloc \
    ASAN_OPTIONS=detect_leaks=0 "$VENV/bin/python" -m pytest --quiet --capture=sys \
    --deselect tests/detect/test_memory.py tests/kernels tests/detect "$@"
