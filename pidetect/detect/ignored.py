"""The part of the frame that the detector must not see."""

import numpy as np

from pidetect.arrays import Flags
from pidetect.detect.result import Result


class IgnoredArea:
    def __init__(self, pixels: Flags) -> None:
        self._pixels = np.array(pixels, np.bool_)
        self._cells: dict[int, Flags] = {}

    def cells(self, side: int) -> Flags:
        """The cells that an ignored pixel's confidence is interpolated from: those within half a cell."""
        if side not in self._cells:
            flags = self._pixels
            for _axis in range(2):
                starts = np.arange(max(len(flags) // side, 1)) * side
                stops = np.append(starts[1:] + side // 2, len(flags))
                totals = np.pad(flags, ((1, 0), (0, 0))).cumsum(0, np.int16)
                flags = (totals[stops] > totals[np.maximum(starts - side // 2, 0)]).T
            self._cells[side] = np.ascontiguousarray(flags)
        return self._cells[side]

    def clear(self, result: Result) -> None:
        result.confidence[self.cells(result.cell)] = 0
        x, y = result.keypoints.T
        result.foreground &= ~self._pixels[y, x]
