"""The generated cases and real clips that lie beside PIDETECT_DATA, with their right answers."""

import json
import runpy
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from math import inf
from pathlib import Path

import cv2
import numpy as np

from pidetect.camera.sources import open_recording
from pidetect.frame import Frame
from pidetect.pipeline import Pipeline
from pidetect.settings.camera import CameraSettings
from pidetect.settings.schema import Settings

VTEST = Path("/usr/share/doc/opencv-doc/examples/data/vtest.avi")
VIEWS = ("office", "street", "hall", "square", "river")
"""The cases are published over the first. The others show whether a result depends on the view."""
JPEG_QUALITY = 90


@dataclass(frozen=True)
class Labels:
    """Stretches of seconds."""

    due: list
    """Each is a visit, which is found if an episode overlaps it."""
    quiet: list
    """A start in one of these is false."""

    def score(self, events):
        """The visits that were missed, and the times of the false starts."""
        whole = [event for event in events if event.zone is None]
        starts = [event.time for event in whole if event.type == "start"]
        ends = [event.time for event in whole if event.type == "end"]
        episodes = list(zip(starts, [*ends, inf], strict=False))
        missed = [(a, b) for a, b in self.due if not any(start <= b and end >= a for start, end in episodes)]
        return missed, [start for start in starts if any(a <= start <= b for a, b in self.quiet)]


def events_in(frames):
    """At the default settings."""
    pipeline = Pipeline(Settings())
    events = [event for frame in frames for event in pipeline.process(frame).events]
    return events + pipeline.finish("stopped").events


def recorded(path, **camera):
    with open_recording(CameraSettings(source=str(path), **camera)) as recording:
        yield from recording


def clip_labels(data):
    labels = json.loads((data.parent / "clips/labels.json").read_text())
    return {name: Labels(**stretches) for name, stretches in labels.items()}


def clip_frames(data, name):
    return recorded(data.parent / "clips" / name)


@cache
def _case_maker(data):
    return runpy.run_path(str(data.parent / "cases/make_cases.py"))


def case_labels(data):
    """A start is due in one stretch, and false at any other time."""
    dues = {name: case[2] for name, case in _case_maker(data)["CASES"].items()}
    return {name: Labels([(a, b)], [(0, a - 1e-3), (b + 1e-3, inf)]) for name, (a, b) in dues.items()}


def case_frames(data, name, view="office"):
    """The case over a view, compressed as the published clips are."""
    maker = _case_maker(data)
    stage = replace(_stage(data, view), rng=np.random.default_rng(0))
    fps = maker["CASES"][name][3]
    for index, picture in enumerate(maker["frames_of"](stage, name)):
        _, jpeg = cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))
        yield Frame(index, index / fps, index / fps, (cv2.imdecode(jpeg, cv2.IMREAD_COLOR),))


def crossing_frames(data, fps, height, start, seconds):
    """Someone of this height in pixels crosses the published view."""
    stage = _stage(data, "office")
    for index in range(round((start + seconds) * fps)):
        picture = _case_maker(data)["cross"](
            stage, stage.empty(index / fps), index / fps, start, height, seconds
        )
        yield Frame(index, index / fps, index / fps, (picture.clip(0, 255).astype(np.uint8),))


@cache
def _stage(data, view):
    maker = _case_maker(data)
    if view == "office":
        return maker["office"]()
    size = maker["WIDTH"], maker["HEIGHT"]

    def empty(path, first, last):
        frames = islice(recorded(path), first, last)
        return [cv2.resize(frame.bgr(), size, interpolation=cv2.INTER_AREA) for frame in frames]

    def figure(video, number):
        picture = cv2.imread(str(data / video / f"input/in{number:06}.jpg"))
        return maker["cut_out"](picture, cv2.imread(str(data / video / f"groundtruth/gt{number:06}.png"), 0))

    if view == "river":
        frames = empty(data / "dynamicBackground/canoe/input", 0, 300)
    elif view == "hall":
        frames = empty(data.parent / "clips/aboda4.avi", 150, 200)
    elif view == "street":
        frames = empty(data / "shadow/busStation/input", 0, 200)
    else:
        still = np.median(empty(VTEST, 0, 300)[::10], axis=0)
        noise = np.random.default_rng(0).normal(0, 2, (30, *still.shape[:2], 1))
        frames = list((still + noise).clip(0, 255).astype(np.uint8))
    source = (
        ("bootstrap/IBMtest2", 40)
        if view in ("river", "street")
        else ("intermittentObjectMotion/Candela", 31)
    )
    return maker["Stage"](frames, figure(*source), ground=400)


@dataclass(frozen=True)
class Alteration:
    """Makes a copy of a video that a sound method should do as well on."""

    flip: bool = False
    scale: float = 1
    grey: bool = False
    step: int = 1
    """Every so many frames are kept."""

    def __call__(self, frames):
        for frame in islice(frames, 0, None, self.step):
            if self.flip or self.grey or self.scale != 1:
                picture = frame.grey() if self.grey else frame.bgr()
                picture = cv2.resize(
                    picture, None, fx=self.scale, fy=self.scale, interpolation=cv2.INTER_AREA
                )
                frame = frame.showing(cv2.flip(picture, 1) if self.flip else picture)
            yield frame


ALTERATIONS = {
    "plain": Alteration(),
    "flipped": Alteration(flip=True),
    "smaller": Alteration(scale=5 / 6),
    "half-size": Alteration(scale=0.5),
    "grey": Alteration(grey=True),
    "half-rate": Alteration(step=2),
}
