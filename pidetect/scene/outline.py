"""An object's shape, as a polygon of a few corners."""

import numpy as np

from pidetect.arrays import Flags
from pidetect.kernels import native

OUTLINE_CORNERS = 32


def outline_of(cells: Flags) -> list[tuple[int, int]]:
    """A polygon around the set cells, in cells: down their left ends, and up their right ends."""
    rows = np.flatnonzero(cells.any(axis=1))
    lefts = cells[rows].argmax(axis=1)
    rights = cells.shape[1] - cells[rows, ::-1].argmax(axis=1)
    # The last row counts twice, for its top and for its bottom.
    y, *sides = (
        [*rows.tolist(), int(rows[-1]) + 1],
        *([*ends.tolist(), int(ends[-1])] for ends in (lefts, rights)),
    )
    left, right = (_side(x, y) for x in sides)
    return left + right[::-1]


def _side(xs: list[int], ys: list[int]) -> list[tuple[int, int]]:
    kept = native.simplified([(y, x, y) for x, y in zip(xs, ys, strict=True)], OUTLINE_CORNERS // 2, 0.5)
    return [(xs[index], ys[index]) for index in kept]
