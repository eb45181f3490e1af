"""The patches of a mask that are worth following."""

from typing import NamedTuple

import numpy as np

from pidetect.arrays import Mask
from pidetect.kernels import native
from pidetect.scene.boxes import Box

MAX_BLOBS = 32
"""Only the largest are kept, which bounds the work on a mask full of noise."""


class Blob(NamedTuple):
    box: Box
    area: int


def find_blobs(mask: Mask, min_area: int) -> list[Blob]:
    """The largest connected patches of at least `min_area` pixels, largest first."""
    found = native.blobs(mask, min_area)
    if len(found) > MAX_BLOBS:
        found = found[np.argsort(-found[:, 4], kind="stable")[:MAX_BLOBS]]
    blobs = [Blob((x, y, x + width, y + height), area) for x, y, width, height, area in found.tolist()]
    blobs.sort(key=lambda blob: -blob.area)
    return blobs
