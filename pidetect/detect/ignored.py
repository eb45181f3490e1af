"""The part of the frame that the detector must not see."""

import numpy as np

from pidetect.arrays import Flags, Image
from pidetect.detect.result import Result
from pidetect.errors import FrameError
from pidetect.frame import Planes

REACH = 4
"""Pixels. A keypoint depends on those this near: FAST's ring of 3, and 1 for the suppression."""
NEUTRAL = 128
"""The U and V of black."""


class IgnoredArea:
    def __init__(self, pixels: Flags) -> None:
        self._pixels = np.array(pixels, np.bool_)
        self.shape = self._pixels.shape
        if self._pixels.ndim != 2:
            raise FrameError(f"the ignored pixels must have shape HxW, not {self.shape}")
        self._cells: dict[int, Flags] = {}

    def contains(self, other: "IgnoredArea") -> bool:
        return self.shape == other.shape and bool((self._pixels >= other._pixels).all())

    def cells(self, side: int) -> Flags:
        """The cells near enough to an ignored pixel to depend on it, or to be interpolated into it."""
        if side not in self._cells:
            flags, reach = self._pixels, max(REACH, side // 2)
            for _axis in range(2):
                starts = np.arange(max(len(flags) // side, 1)) * side
                stops = np.append(starts[1:] + reach, len(flags)).clip(max=len(flags))
                totals = np.pad(flags, ((1, 0), (0, 0))).cumsum(0, np.int16)
                flags = (totals[stops] > totals[(starts - reach).clip(min=0)]).T
            self._cells[side] = np.ascontiguousarray(flags)
        return self._cells[side]

    def blackened(self, planes: Planes) -> Planes:
        """A copy of the frame, for the modes that take no list of cells to leave out."""
        first, *chroma = planes
        hidden = self._pixels[..., None] if first.ndim == 3 else self._pixels
        return (first * ~hidden, *(self._neutral(plane) for plane in chroma))

    def _neutral(self, plane: Image) -> Image:
        near = self.cells(1)[::2, ::2][: plane.shape[0], : plane.shape[1]]
        return np.where(near, np.uint8(NEUTRAL), plane)

    def cleared(self, result: Result) -> Result:
        """Takes the foreground out of the area, and off the edge that blackening gave it."""
        near = self.cells(1)
        result.confidence *= ~near
        result.foreground &= ~near[result.keypoints[:, 1], result.keypoints[:, 0]]
        return result
