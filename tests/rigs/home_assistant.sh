#!/bin/bash
# Runs a camera against Home Assistant's own code: discovery, every entity, and the blueprint.
# Usage: home_assistant.sh PYTHON, a Python that the current Home Assistant supports. It installs into that.
# It needs Debian's iproute2, libturbojpeg0 and mosquitto.
set -euo pipefail
cd "$(dirname "$0")/../.."

"$1" -m pip install --quiet homeassistant
# The libraries of the integrations that are used, and of those that mobile_app imports.
"$1" - <<'PYTHON' | xargs "$1" -m pip install --quiet
import json, pathlib, homeassistant
for name in "mqtt mobile_app assist_pipeline conversation ffmpeg hassio image_upload stream tts".split():
    manifest = pathlib.Path(homeassistant.__file__).parent / "components" / name / "manifest.json"
    print(*json.loads(manifest.read_text())["requirements"])
PYTHON

# In a network of its own, which has only loopback, Home Assistant can reach nothing else.
unshare --map-root-user --net sh -c 'ip link set lo up && exec "$@"' - \
    "$1" -m tests.rigs.inside.home_assistant "${VENV:-.venv}/bin/python"
