"""Polygons and zones, drawn at the size of the frame."""

from collections.abc import Iterable

import numpy as np

from pidetect.arrays import Flags, Mask
from pidetect.scene.boxes import Box
from pidetect.settings.scene import Polygon, SceneSettings

ZONE_SHARE = 0.1
"""An object is in a zone when this much of it is inside, or it covers this much of the zone."""
ZONE_GRID = 160
"""Overlap with a zone is measured on about this many points across the picture."""


def inside(polygon: Polygon, height: int, width: int) -> Flags:
    """The pixels whose centres the polygon encloses, by the even-odd rule."""
    corners = np.array(polygon, np.float64) * (width, height) - 0.5
    crossings = np.zeros((height, width + 1), np.bool_)
    for (x0, y0), (x1, y1) in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        rows = np.arange(np.ceil(min(y0, y1)), np.ceil(max(y0, y1))).astype(np.intp)
        if rows.size:
            columns = np.ceil(x0 + (rows - y0) / (y1 - y0) * (x1 - x0)).astype(np.intp)
            crossings[rows, columns.clip(0, width)] ^= True
    return np.logical_xor.accumulate(crossings[:, :width], axis=1)


def ignored_pixels(polygons: Iterable[Polygon], height: int, width: int) -> Flags:
    """The pixels in any of the polygons, and a pixel more all round, so that no outline leaks."""
    ignored = np.zeros((height, width), np.bool_)
    for polygon in polygons:
        ignored |= inside(polygon, height, width)
    for lines in (ignored, ignored.T):
        before = lines.copy()
        lines[1:] |= before[:-1]
        lines[:-1] |= before[1:]
    return ignored


class Areas:
    def __init__(self, settings: SceneSettings, height: int, width: int) -> None:
        self._step = max(1, max(height, width) // ZONE_GRID)
        grid = (-(-height // self._step), -(-width // self._step))
        self._zones = [_Zone(name, inside(polygon, *grid)) for name, polygon in settings.zones.items()]

    def zones_of(self, box: Box, mask: Mask) -> tuple[str, ...]:
        """The zones that the foreground within `box` is in."""
        if not self._zones:
            return ()
        step = self._step
        on_grid = (-(-box[0] // step), -(-box[1] // step), -(-box[2] // step), -(-box[3] // step))
        shape = mask[on_grid[1] * step : box[3] : step, on_grid[0] * step : box[2] : step]
        return tuple([zone.name for zone in self._zones if zone.holds(on_grid, shape)])


class _Zone:
    def __init__(self, name: str, points: Flags) -> None:
        self.name = name
        self._points = points.view(np.uint8)
        self._size = int(np.count_nonzero(points))
        self._sums = np.pad(points, ((1, 0), (1, 0))).cumsum(0, np.int32).cumsum(1, np.int32)

    def holds(self, box: Box, shape: Mask) -> bool:
        """`shape` is the foreground on the grid's points within `box`."""
        left, top, right, bottom = box
        up_to = self._sums.item
        shared = up_to(bottom, right) - up_to(bottom, left) - up_to(top, right) + up_to(top, left)
        if shared in (0, shape.size):  # Most boxes are wholly outside or inside.
            return bool(shared)
        within = int(np.count_nonzero(shape & self._points[top:bottom, left:right]))
        return within > ZONE_SHARE * min(int(np.count_nonzero(shape)), self._size)
