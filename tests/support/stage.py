"""The parts of a made-up video: a background from real frames, and things that move across it.

An effect is a function of a `Stage` that returns a step, and a step changes one `Shot`.
Places and sizes are shares of the picture, and times are seconds, so any size and rate will do.
"""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest

from pidetect.camera.mock import MockScene
from pidetect.frame import Frame

OPENCV_DATA = Path("/usr/share/doc/opencv-doc/examples/data")
SUBPIXEL_BITS = 4


@dataclass
class Shot:
    index: int
    time: float
    bgr: np.ndarray
    truth: np.ndarray
    """255 on the things that must be found."""

    @property
    def frame(self):
        return Frame(self.index, self.time, self.time, (self.bgr,))


@dataclass
class Stage:
    width: int
    height: int
    random: np.random.Generator

    @property
    def size(self):
        return (self.width, self.height)

    def grid(self):
        """Each pixel's x and y, from 0 to 1."""
        across, down = (np.linspace(0, 1, side, dtype=np.float32) for side in self.size)
        return np.meshgrid(across, down)

    def lumps(self, across):
        """A smooth random field, mostly within -1 and 1, with about `across` lumps from side to side."""
        coarse = self.random.normal(0, 0.5, (max(2, across * 3 // 4), across)).astype(np.float32)
        return cv2.resize(coarse, self.size, interpolation=cv2.INTER_CUBIC)


def ramp(time, start, seconds):
    """0 before `start`, rising smoothly to 1 over `seconds`."""
    share = float(np.clip((time - start) / max(seconds, 1e-9), 0, 1))
    return share * share * (3 - 2 * share)


def blend(bgr, other, share):
    """`other` where the HxW float32 `share` is 1, and `bgr` where it is 0."""
    return cv2.blendLinear(other, bgr, share, 1 - share)


def labelled_videos():
    """The folder of labelled videos that PIDETECT_DATA names. Without it, the test is skipped."""
    folder = os.environ.get("PIDETECT_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("PIDETECT_DATA does not name a folder of labelled videos")
    return Path(folder)


def _video_frames(name, count):
    capture = cv2.VideoCapture(str(OPENCV_DATA / name))
    return [capture.read()[1] for _ in range(count)]


@cache
def photograph(name):
    """A still view. Where its file is not installed, the test is skipped."""
    if name == "mock":
        return Frame(0, 0, 0, MockScene(640, 480, seed=4).planes(0)).bgr()
    if name == "office":
        path = labelled_videos() / "baseline/office/input/in000001.jpg"
    else:
        path = OPENCV_DATA / {"street": "leuvenA.jpg", "building": "building.jpg", "lawn": "vtest.avi"}[name]
        if not path.exists():
            pytest.skip("Debian's opencv-doc is not installed")
    if path.suffix == ".avi":  # The median has nobody in it.
        return np.sort(_video_frames(path.name, 100)[::11], axis=0)[5]
    return cv2.imread(str(path))


@cache
def _footage(name):
    """Frames in which only the background moves, and their rate."""
    if name == "water":
        folder = labelled_videos() / "dynamicBackground/canoe/input"
        return [cv2.imread(str(folder / f"in{number:06}.jpg")) for number in range(1, 421)], 30
    if not (OPENCV_DATA / "tree.avi").exists():
        pytest.skip("Debian's opencv-doc is not installed")
    return _video_frames("tree.avi", 50), 15


def background_of(name, stage):
    """A function from a time to a fresh picture of the empty view."""
    if name in ("water", "tree"):
        frames, fps = _footage(name)
        last = len(frames) - 1
        return lambda time: _fitted(frames[last - abs(round(time * fps) % (2 * last) - last)], stage)
    if name == "wall":
        x, y = stage.grid()
        still = ((150 + 20 * x - 12 * y)[..., None] * (0.95, 1, 1.03)).astype(np.uint8)
    else:
        still = _fitted(photograph(name), stage)
    return lambda time: still.copy()


def _fitted(picture, stage):
    return cv2.resize(picture, stage.size, interpolation=cv2.INTER_AREA)


def _cloth(random, colour, contrast):
    weave = cv2.resize(random.normal(0, 1, (12, 12, 1)).astype(np.float32), (96, 96))
    return (np.tanh(2 * weave)[..., None] * contrast + colour).clip(0, 255).astype(np.uint8)


def _person(random):
    """Colours, and a function from the distance walked to an outline, both in a unit square."""
    colours = _cloth(random, (60, 70, 170), 45)
    colours[52:] = _cloth(random, (120, 70, 40), 25)[52:]
    colours[:16] = (120, 150, 200)
    colours[:6] = (25, 30, 40)

    def outline(walked):
        stride = 0.25 * np.sin(walked * 3)
        turn = np.linspace(0, 2 * np.pi, 12, endpoint=False)
        head = np.column_stack([0.5 + 0.18 * np.cos(turn), 0.09 + 0.09 * np.sin(turn)])
        body = [(0.2, 0.17), (0.8, 0.17), (0.88, 0.55), (0.12, 0.55)]
        legs = [
            [(hip - 0.15, 0.54), (hip + 0.15, 0.54), (foot + 0.11, 1), (foot - 0.11, 1)]
            for hip, foot in ((0.38, 0.38 + stride), (0.62, 0.62 - stride))
        ]
        return [head, body, *legs]

    return colours, outline


def _car(random):
    colours = _cloth(random, (190, 120, 60), 18)
    colours[8:38, 28:48] = colours[8:38, 52:72] = (50, 45, 40)
    colours[56:60] = (235, 235, 235)
    colours[78:] = (20, 20, 20)
    body = [(0, 0.45), (0.2, 0.4), (0.3, 0), (0.7, 0), (0.82, 0.4), (1, 0.5), (1, 0.85), (0, 0.85)]
    wheels = [[(x, 0.8), (x + 0.18, 0.8), (x + 0.14, 1), (x + 0.04, 1)] for x in (0.12, 0.68)]
    return colours, lambda walked: [body, *wheels]


def _ball(random):
    turn = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    circle = 0.5 + 0.5 * np.column_stack([np.cos(turn), np.sin(turn)])
    return np.full((96, 96, 3), (105, 112, 118), np.uint8), lambda walked: [circle]


def _pale_person(random):
    return _cloth(random, (235, 235, 235), 20), _person(random)[1]


FIGURES = {
    "person": (_person, 0.4),
    "pale person": (_pale_person, 0.4),
    "car": (_car, 2.4),
    "ball": (_ball, 1.0),
}
"""How each is drawn, and its width for a height of 1."""


def figure(kind, tall, route, *, wanted_from=0.0):
    """A figure `tall` high whose centre follows `route`, a list of (time, x, y).

    An x of "left" or "right" is just outside the picture. It is in the truth from `wanted_from` on.
    """

    def effect(stage):
        draw, aspect = FIGURES[kind]
        colours, outline = draw(stage.random)
        size = np.array([aspect, 1]) * tall * stage.height
        reach = size[0] / 2 / stage.width + 0.01
        times, xs, ys = zip(*route, strict=True)
        xs = [{"left": -reach, "right": 1 + reach}.get(x, x) for x in xs]
        colours = cv2.resize(colours, np.ceil(size).astype(int), interpolation=cv2.INTER_AREA)

        def step(shot):
            centre = np.array([np.interp(shot.time, times, xs), np.interp(shot.time, times, ys)])
            corner = centre * stage.size - size / 2
            cover = np.zeros_like(shot.truth)
            for part in outline(corner.sum() / size[0]):
                points = (np.array(part) * size + corner) * (1 << SUBPIXEL_BITS)
                cv2.fillPoly(cover, [points.astype(np.int32)], 255, shift=SUBPIXEL_BITS)
            left, top, width, height = cv2.boundingRect(cover)
            if not width:
                return
            place = np.s_[top : top + height, left : left + width]
            shift = np.column_stack([np.eye(2), corner - (left, top)])
            painted = cv2.warpAffine(colours, shift, (width, height), borderMode=cv2.BORDER_REPLICATE)
            np.copyto(shot.bgr[place], painted, where=cover[place][..., None] > 0)
            if shot.time >= wanted_from:
                shot.truth |= cover

        return step

    return effect


def crossing(start, end, kind="person", tall=0.36, y=0.66):
    """A figure that passes from left to right."""
    return figure(kind, tall, [(start, "left", y), (end, "right", y + 0.04)])
