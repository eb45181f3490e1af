#!/bin/bash
# Installs from a wheel, an sdist and a git URL, on each supported Python, and runs each outside the
# checkout. The wheel gets the oldest libraries that pyproject.toml allows, and the others the newest.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/common.sh"

SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT

find_python() {
    local python
    for python in "${PYENV_ROOT:-$HOME/.pyenv}/versions/$1".*/bin/python "python$1"; do
        if "$python" -c '' 2>/dev/null; then echo "$python" && return; fi
    done
    echo "Python $1 is neither on the PATH nor in pyenv." >&2
    return 1
}

# check VERSION PIP_ARGUMENT...
check() {
    local venv=$SCRATCH/$1 python
    python=$(find_python "$1")
    say "Python $1, from ${2##*/}"
    "$python" -m venv --without-pip "$venv"
    pip --python "$venv/bin/python" install "${@:2}"
    "$venv/bin/python" -I -c 'import cv2, numpy; print("numpy", numpy.__version__, "OpenCV", cv2.__version__)'
    smoke "$venv/bin/pidetect"
}

copy_source "$SCRATCH/source"
build_reference "$SCRATCH/source"
cd "$SCRATCH/source"
git init --quiet
git add .
git -c user.name=rig -c user.email=rig@localhost commit --quiet --message 'The working tree'

"$(find_python 3.11)" -m venv "$SCRATCH/build"
"$SCRATCH/build/bin/pip" --quiet --disable-pip-version-check install build
"$SCRATCH/build/bin/python" -m build --outdir "$SCRATCH/dist" >"$SCRATCH/log" 2>&1 || { cat "$SCRATCH/log" && exit 1; }

# PyAV's floor is Bookworm's own package, which rig-bookworm runs; pip would have to compile it.
requirements | sed -n 's/>=\([0-9.]*\).*/==\1.*/p' | grep -Ev '^(setuptools|Cython|av\b)' >"$SCRATCH/oldest.txt"
check 3.11 "$SCRATCH"/dist/*.whl --constraint "$SCRATCH/oldest.txt"
check 3.12 "$SCRATCH"/dist/*.tar.gz
check 3.13 "git+file://$SCRATCH/source"

say "The tests of everything that touches NumPy or OpenCV, on the oldest of both"
pip --python "$SCRATCH/3.11/bin/python" install --constraint "$SCRATCH/oldest.txt" \
    pytest pytest-timeout hypothesis pycocotools motmetrics
ln -s "$VENV/picamera2" "$SCRATCH/3.11"
rm -r pidetect # Or the tests would import it in place of the installed one.
"$SCRATCH/3.11/bin/pytest" --quiet tests/{camera,kernels,detect,scene,lab,recognition} \
    --ignore tests/recognition/test_across_cameras.py # It needs a browser.
say "packaging: passed"
