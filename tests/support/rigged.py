"""`python -m tests.support.rigged ORDERS run ...`: the real daemon, in a world that a test directs.

ORDERS is a JSON file, read at every frame. The source /dev/rigged is the mock street, played fast.

| key | values |
|---|---|
| scene | `still`; `busy`, where things come and go; `moving`, where one never stops |
| camera | `ok`; `stalled`, silently; `lost`, at each read; `missing`; `hung`, as if in the kernel |
| card | `ok`; `busy`, so that a write of the outbox waits |
| period | real seconds between frames |
| clock | seconds to add to the wall clock, as this process sees it |
| delay | seconds that the detector takes |
| constants | `module.NAME` and its value, read once, to shorten a long wait |
"""

import json
import sys
import threading
import time
from functools import cache
from importlib import import_module
from pathlib import Path

from pidetect.camera import mock
from pidetect.camera.base import Camera, CameraStalledError
from pidetect.cli.main import main
from pidetect.errors import CameraError
from pidetect.frame import Frame
from pidetect.node import feed
from pidetect.node.uplink.outbox_file import OutboxFile
from pidetect.pipeline import Pipeline

SOURCE = "/dev/rigged"
FPS = 15
DEFAULTS = {
    "scene": "still",
    "camera": "ok",
    "card": "ok",
    "period": 0.01,
    "clock": 0,
    "delay": 0,
    "constants": {},
}


class Orders:
    def __init__(self, path):
        self._path = Path(path)

    def __getitem__(self, key):
        return (DEFAULTS | json.loads(self._path.read_bytes()))[key]


class Street:
    """Carries on through the camera's reopenings, as the world does."""

    def __init__(self, width, height):
        self._scene = mock.MockScene(width, height)
        self._shown = 0
        self._played = 0

    def next_planes(self, scene):
        self._shown += 1
        if scene == "still" or self._shown < mock.EMPTY_SECONDS * FPS:
            self._played = 0
            return self._scene.planes(-self._shown / FPS)
        self._played += 1
        seconds = self._played / FPS
        if scene == "moving":  # to and fro, without quite leaving
            lap = seconds % (2 * mock.CROSSING_SECONDS) / mock.CROSSING_SECONDS
            seconds = (0.1 + 0.8 * min(lap, 2 - lap)) * mock.CROSSING_SECONDS
        return self._scene.planes(mock.EMPTY_SECONDS + seconds)


class RiggedCamera(Camera):
    fps = FPS
    description = "the rigged camera"

    def __init__(self, street, orders):
        if orders["camera"] == "missing":
            raise CameraError("the rigged camera is missing: plug it in")
        self._street = street
        self._orders = orders
        self._index = -1

    def read(self, timeout):
        match self._orders["camera"]:
            case "hung":
                threading.Event().wait()
            case "stalled":
                time.sleep(timeout)
                raise CameraStalledError("no frame")
            case "missing":
                raise CameraError("the rigged camera is missing: plug it in")
            case "lost" if self._index >= 0:
                raise CameraError("the rigged camera was lost")
        time.sleep(self._orders["period"])
        self._index += 1
        planes = self._street.next_planes(self._orders["scene"])
        return Frame(self._index, time.time(), self._index / FPS, planes)


def rig(orders):
    open_camera, process, wall_clock, street = feed.open_camera, Pipeline.process, time.time, cache(Street)

    def open_rigged(settings):
        if settings.source != SOURCE:
            return open_camera(settings)
        return RiggedCamera(street(settings.width, settings.height), orders)

    def process_slowly(pipeline, frame):
        time.sleep(orders["delay"])
        return process(pipeline, frame)

    def write_when_free(file, *changes):
        while orders["card"] == "busy":
            time.sleep(0.02)
        write(file, *changes)

    write, OutboxFile.write = OutboxFile.write, write_when_free
    feed.open_camera = open_rigged
    if orders["delay"]:
        Pipeline.process = process_slowly
    time.time = lambda: wall_clock() + orders["clock"]
    for name, value in orders["constants"].items():
        module, _, constant = f"pidetect.{name}".rpartition(".")
        assert hasattr(import_module(module), constant), name
        setattr(import_module(module), constant, value)


if __name__ == "__main__":
    rig(Orders(sys.argv.pop(1)))
    main()
