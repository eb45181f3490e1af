"""The modes that model keypoints: LFBBM+ (Carrara et al.) and its forerunner, LFBBM."""

import math

from msgspec.structs import asdict

from pidetect.detect.result import Result
from pidetect.frame import Planes
from pidetect.kernels import native
from pidetect.settings.detector import DetectorSettings

SLOTS = 16
"""Events to a block, on average, which bounds the memory."""
SMALLEST_RADIUS = 3
"""Pixels, of the mask's discs."""


def keypoint_mask(width: int, height: int, disc_radius: float) -> native.KeypointMask:
    radius = max(round(math.sqrt(width * height) * disc_radius), SMALLEST_RADIUS)
    # The smallest square that no lone disc holds.
    opening = 2 * math.isqrt(radius * radius // 2) + 2
    return native.KeypointMask(width, height, radius, opening)


class LfbbmPlus:
    name = "lfbbm+"
    kernel: type[native.KeypointModel] = native.LfbbmPlus

    def __init__(self, width: int, height: int, colour: bool, settings: DetectorSettings) -> None:
        self._fast = native.Fast(width, height)
        self._model = self.kernel(width, height, slots=SLOTS, **asdict(settings.lfbbm))
        self._mask = keypoint_mask(width, height, settings.lfbbm.disc_radius)
        self._learned = 0

    def process(self, planes: Planes, elapsed: float, learning: bool, settings: DetectorSettings) -> Result:
        keypoints = self._fast.detect(native.to_grey(planes[0]), settings.threshold)
        foreground = self._model.apply(keypoints, learning)
        self._learned += learning
        mask = self._mask.draw(keypoints, foreground)
        settled = self._learned >= 2 * settings.lfbbm.min_count  # even a steady corner is missed at times
        return Result(keypoints, foreground, mask, self.name, settled=settled)


class Lfbbm(LfbbmPlus):
    name = "lfbbm"
    kernel = native.Lfbbm
