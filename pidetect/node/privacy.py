"""Hides the ignored areas in the pictures that the daemon stores or sends."""

from functools import lru_cache

import numpy as np

from pidetect.arrays import Flags
from pidetect.frame import Frame
from pidetect.scene.areas import ignored_pixels
from pidetect.settings.scene import Polygon

BLACK_YUV = (0, 128, 128)
"""The level of each plane in full range. Grey and BGR frames have only the first."""


def blacked_out(frame: Frame, ignore: tuple[Polygon, ...]) -> Frame:
    """A copy of the frame, in memory of its own, in which the ignored areas are black."""
    copy = frame.copy()
    if ignore:
        masks = _plane_masks(ignore, frame.height, frame.width)
        for plane, mask, level in zip(copy.planes, masks, BLACK_YUV, strict=False):
            rows, columns = plane.shape[:2]
            np.copyto(np.atleast_3d(plane), level, where=mask[:rows, :columns, None])
    return copy


@lru_cache(maxsize=1)
def _plane_masks(ignore: tuple[Polygon, ...], height: int, width: int) -> tuple[Flags, Flags, Flags]:
    """For Y, U and V. A chroma sample is hidden if any of its four pixels is."""
    luma = ignored_pixels(ignore, height, width)
    even = np.pad(luma, ((0, height % 2), (0, width % 2)))
    chroma = even[::2, ::2] | even[::2, 1::2] | even[1::2, ::2] | even[1::2, 1::2]
    return luma, chroma, chroma
