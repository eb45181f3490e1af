"""The patches of a mask, and which of them belong together."""

from typing import NamedTuple

import numpy as np

from pidetect.arrays import Mask
from pidetect.kernels import native
from pidetect.scene.boxes import Box, extent, gap, length, union

MAX_BLOBS = 24
"""Only the largest are kept, which bounds the work on a mask full of noise."""
PIECE_SHARE = 0.25
"""The smallest patch that is looked at, as a share of the smallest object."""
JOINING_GAP = 0.12
"""A patch this near to a larger one, as a share of that one's length, is a piece of it."""
JOINING_SLACK = 1.3
JOINING_FILL = 0.3
"""If it swells that one's box by more than this factor, it must fill this much of the rest."""
STREAK_SLENDERNESS = 9
STREAK_THICKNESS = 0.02
"""A streak is so many times longer than thick, and thinner than this share of the picture's longer side."""


class Blob(NamedTuple):
    box: Box
    area: int


def find_blobs(mask: Mask, min_area: float) -> list[Blob]:
    """The patches that could be part of an object of `min_area` (a share of the mask), largest first."""
    found = native.blobs(mask, smallest_piece(min_area, mask.size))
    if len(found) > MAX_BLOBS:
        found = found[np.argsort(-found[:, 4], kind="stable")[:MAX_BLOBS]]
    blobs = [Blob((x, y, x + width, y + height), area) for x, y, width, height, area in found.tolist()]
    blobs.sort(key=lambda blob: -blob.area)
    return blobs


def smallest_piece(min_area: float, pixels: int) -> int:
    return max(1, round(PIECE_SHARE * min_area * pixels))


def bodies(blobs: list[Blob], longer_side: int) -> list[Blob]:
    """Drop streaks, and join pieces to their bodies.

    Only a body's largest piece attracts others, or snow would chain into one body the size of the view.
    """
    cores: list[tuple[Box, float]] = []
    joined: list[Blob] = []
    for blob in blobs:
        long = length(blob.box)
        thickness = blob.area / long
        if thickness * STREAK_SLENDERNESS < long and thickness < STREAK_THICKNESS * longer_side:
            continue
        for place, (core, reach) in enumerate(cores):
            if gap(core, blob.box) <= reach and _fills_out(joined[place], blob):
                joined[place] = together(joined[place], blob)
                break
        else:
            cores.append((blob.box, JOINING_GAP * long))
            joined.append(blob)
    return joined


def _fills_out(body: Blob, piece: Blob) -> bool:
    return piece.area >= JOINING_FILL * (
        extent(union(body.box, piece.box)) - JOINING_SLACK * extent(body.box)
    )


def together(a: Blob, b: Blob) -> Blob:
    return Blob(union(a.box, b.box), a.area + b.area)
