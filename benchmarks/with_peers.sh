#!/bin/bash
# with_peers.sh NAME [ARGUMENT...]: runs the benchmark NAME.py in a venv that has the peers.
# The first run compiles pybgs, which takes minutes and needs Debian's cmake and libopencv-dev.
set -euo pipefail

REPO=$(realpath "$(dirname "$0")/..")
PEERS=${PIDETECT_PEERS:-$REPO/build/peers}

if ! "$PEERS/bin/python" -c 'import av, cv2.bgsegm, msgspec, pybgs' 2>/dev/null; then
    "$REPO/.venv/bin/python" -m venv "$PEERS"
    av=$(grep -o 'av>=[^"]*' "$REPO/pyproject.toml")
    "$PEERS/bin/pip" install --quiet "$av" msgspec opencv-contrib-python-headless pybgs
fi
# pybgs keeps its settings in ./config, and uses the system's OpenCV, which must keep to one thread too.
mkdir -p "$PEERS/config"
[[ -z ${PIDETECT_DATA:-} ]] || PIDETECT_DATA=$(realpath "$PIDETECT_DATA")
cd "$PEERS"
PYTHONPATH=$REPO OPENCV_FOR_THREADS_NUM=1 exec bin/python -m "benchmarks.$1" "${@:2}"
