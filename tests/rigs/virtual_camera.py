"""Gives libcamera's virtual camera, in the root named, the mock's street to show."""

import json
import sys
from pathlib import Path

import cv2

from pidetect.camera.mock import CROSSING_SECONDS, EMPTY_SECONDS, QUIET_SECONDS, MockScene
from pidetect.frame import Frame

FPS = 15
REPEATS = 4
"""libcamera delivers each file this many times."""
PICTURES = Path("/srv/street")

root = Path(sys.argv[1])
folder = root / PICTURES.relative_to("/")
folder.mkdir()
scene = MockScene()
for number in range(round((EMPTY_SECONDS + CROSSING_SECONDS + QUIET_SECONDS) * FPS / REPEATS)):
    cv2.imwrite(str(folder / f"{number}.jpg"), Frame(0, 0, 0, scene.planes(number * REPEATS / FPS)).bgr())

formats = [{"width": scene.width, "height": scene.height, "frame_rates": [FPS]}]
config = root / "usr/share/libcamera/pipeline/virtual/virtual.yaml"
config.parent.mkdir(parents=True)
config.write_text(json.dumps({"Street": {"supported_formats": formats, "frames": {"path": str(PICTURES)}}}))
