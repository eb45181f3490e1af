"""Paths and outlines, reduced to a few points."""

from collections.abc import Sequence

import numpy as np

from pidetect.arrays import Flags

OUTLINE_CORNERS = 32


def simplified(
    along: Sequence[float], values: Sequence[complex], most: int, tolerance: float = -1
) -> list[int]:
    """The indices of up to `most` points between which `values` is best interpolated over rising `along`.

    It is Douglas and Peucker's method: the point furthest off is kept next, if it is past `tolerance`.
    """
    x, y = np.array(along), np.array(values)
    kept = np.zeros(len(x), np.bool_)
    kept[[0, -1]] = True
    for _ in range(min(most, len(x)) - 2):
        errors = np.abs(y - np.interp(x, x[kept], y[kept]))
        errors[kept] = -1
        furthest = errors.argmax()
        if errors[furthest] <= tolerance:
            break
        kept[furthest] = True
    return [int(index) for index in np.flatnonzero(kept)]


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
    left, right = (
        [(x[index], y[index]) for index in simplified(y, x, OUTLINE_CORNERS // 2, 0.5)] for x in sides
    )
    return left + right[::-1]
