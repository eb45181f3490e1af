"""Boxes as plain tuples, which for a handful of objects are much quicker than arrays."""

from typing import TypeAlias

Box: TypeAlias = tuple[int, int, int, int]
"""Left, top, right, bottom, the last two just outside it."""


def union(a: Box, b: Box) -> Box:
    return (min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3]))


def length(box: Box) -> int:
    """The longer side."""
    width, height = box[2] - box[0], box[3] - box[1]
    return width if width > height else height


def extent(box: Box) -> int:
    """The area that it covers."""
    return (box[2] - box[0]) * (box[3] - box[1])


def overlap(a: Box, b: Box) -> int:
    if a[0] >= b[2] or b[0] >= a[2] or a[1] >= b[3] or b[1] >= a[3]:
        return 0
    # Calls to `min` and `max` would take three times as long.
    width = (a[2] if a[2] < b[2] else b[2]) - (a[0] if a[0] > b[0] else b[0])
    return width * ((a[3] if a[3] < b[3] else b[3]) - (a[1] if a[1] > b[1] else b[1]))


def likeness(a: Box, b: Box) -> float:
    """Intersection over union."""
    shared = overlap(a, b)
    return shared / (extent(a) + extent(b) - shared)


def are_alike(a: Box, b: Box, share: float) -> bool:
    """Whether their widths and heights differ by no more than this share of the length of `b`."""
    margin = share * length(b)
    return abs(a[2] - a[0] - b[2] + b[0]) <= margin and abs(a[3] - a[1] - b[3] + b[1]) <= margin


def gap(a: Box, b: Box) -> int:
    """The space between two boxes, which is negative if they overlap."""
    across = a[0] - b[2] if a[0] > b[0] else b[0] - a[2]
    down = a[1] - b[3] if a[1] > b[1] else b[1] - a[3]
    return across if across > down else down


def centre(box: Box) -> complex:
    """x + yj, so that points subtract and `abs` is their distance."""
    return complex(box[0] + box[2], box[1] + box[3]) / 2


def moved(box: Box, by: complex) -> Box:
    x, y = round(by.real), round(by.imag)
    return (box[0] + x, box[1] + y, box[2] + x, box[3] + y)


def pushed_into(box: Box, outer: Box) -> Box:
    """`box`, moved as little as will put it within `outer`, and cut where it is too large for that."""
    left = max(outer[0], min(box[0], outer[2] - (box[2] - box[0])))
    top = max(outer[1], min(box[1], outer[3] - (box[3] - box[1])))
    return (left, top, min(outer[2], left + box[2] - box[0]), min(outer[3], top + box[3] - box[1]))
