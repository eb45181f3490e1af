"""The modes that model keypoints: LFBBM+ (Carrara et al.) and its forerunner, LFBBM."""

import math

from pidetect.detect.result import Result
from pidetect.frame import Planes
from pidetect.kernels import native
from pidetect.settings.detector import DetectorSettings

# The paper tunes these for each kind of video, and leaves some out. Ours were chosen by measurement.
BLOCK = 6
MIN_COUNT = 20  # T
MAX_AGE = 200  # T_age, in frames
ZONE = 3  # r
MIN_NEIGHBOURS = 2  # T_FG
CROWD = 5  # T_BG
SLOTS = 16  # events to a block, on average, which bounds the memory

DISC_RADIUS = 1 / 40  # of the frame's mean side
SMALLEST_RADIUS = 3
SETTLING_FRAMES = 2 * MIN_COUNT  # even a steady corner is missed in some frames

SHARED_PARAMETERS = {
    "block": BLOCK,
    "slots": SLOTS,
    "min_count": MIN_COUNT,
    "min_neighbours": MIN_NEIGHBOURS,
    "crowd": CROWD,
}


def keypoint_mask(width: int, height: int) -> native.KeypointMask:
    radius = max(round(math.sqrt(width * height) * DISC_RADIUS), SMALLEST_RADIUS)
    # The smallest square that no lone disc holds.
    opening = 2 * math.isqrt(radius * radius // 2) + 2
    return native.KeypointMask(width, height, radius, opening)


class LfbbmPlus:
    name = "lfbbm+"

    def __init__(self, width: int, height: int, colour: bool) -> None:
        self._fast = native.Fast(width, height)
        self._model = self._new_model(width, height)
        self._mask = keypoint_mask(width, height)
        self._learned = 0

    @staticmethod
    def _new_model(width: int, height: int) -> native.KeypointModel:
        return native.LfbbmPlus(width, height, max_age=MAX_AGE, zone=ZONE, **SHARED_PARAMETERS)

    def process(self, planes: Planes, elapsed: float, learning: bool, settings: DetectorSettings) -> Result:
        keypoints = self._fast.detect(native.to_grey(planes[0]), settings.threshold)
        foreground = self._model.apply(keypoints, learning)
        self._learned += learning
        mask = self._mask.draw(keypoints, foreground)
        return Result(keypoints, foreground, mask, self.name, settled=self._learned >= SETTLING_FRAMES)


class Lfbbm(LfbbmPlus):
    name = "lfbbm"

    @staticmethod
    def _new_model(width: int, height: int) -> native.KeypointModel:
        return native.Lfbbm(width, height, **SHARED_PARAMETERS)
