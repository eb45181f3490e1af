"""Polygons, zones and counting lines, at the size of the frame."""

from collections.abc import Iterable

import numpy as np

from pidetect.arrays import Flags
from pidetect.kernels import native
from pidetect.scene.observation import Direction, Rectangle
from pidetect.settings.scene import Line, Polygon, SceneSettings

ZONE_SHARE = 0.1
"""An object is in a zone when this much of it is inside, or it covers this much of the zone."""
MOST_CELLS = 320
"""Areas are drawn on no more cells than this along a side, which bounds their memory."""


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


class SceneAreas:
    """What the settings draw on a picture of this height and width, which has `grid` cells of side `cell`."""

    def __init__(
        self, settings: SceneSettings, shape: tuple[int, int], grid: tuple[int, int], cell: int
    ) -> None:
        self.height, self.width = (min(side, cells * cell) for side, cells in zip(shape, grid, strict=True))
        step = -(-max(grid) // MOST_CELLS)
        grid, cell = (-(-grid[0] // step), -(-grid[1] // step)), cell * step
        heights = settings.zone_heights
        self.zones = {
            name: Zone(_Cells(inside(polygon, *grid), cell), step, heights.get(name, (0, 1)), self.height)
            for name, polygon in settings.zones.items()
        }
        self.lines = {name: CountingLine(line, *shape) for name, line in settings.lines.items()}
        self._ignored = _Cells(ignored_pixels(settings.ignore, *grid), cell) if settings.ignore else None

    def box_of(self, track: native.Track) -> Rectangle:
        """A track's box takes in its hidden parts, but not where they would give away an ignored area."""
        if self._ignored and self._ignored.share_of(track.box):
            return track.visible_box
        return track.box

    def is_near_border(self, box: Rectangle) -> bool:
        """Whether it is within its own size of the picture's border, as what has just come in is."""
        x, y, width, height = box
        return min(x, self.width - x - width) <= width or min(y, self.height - y - height) <= height

    def is_cut(self, box: Rectangle) -> bool:
        """Whether the box reaches the picture's border, so that its object may be larger."""
        x, y, width, height = box
        return x == 0 or y == 0 or x + width >= self.width or y + height >= self.height


class _Cells:
    """A set of cells, with an integral image for counting those under a box."""

    def __init__(self, flags: Flags, cell: int) -> None:
        self.flags = flags
        self.count = int(np.count_nonzero(flags))
        self._cell = cell
        self._last_row, self._last_column = flags.shape[0] - 1, flags.shape[1] - 1
        self._sums = np.pad(flags, ((1, 0), (1, 0))).cumsum(0, np.int32).cumsum(1, np.int32)

    def at(self, x: int, y: int) -> tuple[int, int]:
        """The row and column of a pixel's cell."""
        return min(y // self._cell, self._last_row), min(x // self._cell, self._last_column)

    def share_of(self, box: Rectangle) -> float:
        """The share of the cells under the box that are in the set."""
        x, y, width, height = box
        (top, left), (bottom, right) = self.at(x, y), self.at(x + width - 1, y + height - 1)
        bottom, right, up_to = bottom + 1, right + 1, self._sums.item
        count: int = up_to(bottom, right) - up_to(bottom, left) - up_to(top, right) + up_to(top, left)
        return count / ((bottom - top) * (right - left))


class Zone:
    def __init__(self, cells: _Cells, step: int, heights: tuple[float, float], picture_height: int) -> None:
        self._cells = cells
        self._step = step
        """The detector's cells along the side of one of these."""
        self._picture_height = picture_height
        self._least, self._greatest = (share * picture_height for share in heights)

    def admits(self, box: Rectangle) -> bool:
        """Whether its height counts here. One that the picture's top or bottom cuts off may be any taller."""
        _, y, _, height = box
        is_cut = y == 0 or y + height >= self._picture_height
        return height >= self._least and (self._picture_height if is_cut else height) <= self._greatest

    def contains(self, point: complex) -> bool:
        return bool(self._cells.flags.item(self._cells.at(int(point.real), int(point.imag))))

    def holds(self, track: native.Track, box: Rectangle) -> bool:
        share = self._cells.share_of(track.box) if self.admits(box) else 0
        if share in (0, 1):  # Most boxes are wholly outside or inside.
            return bool(share)
        left, top, own = track.cells()
        own, top, left = own[:: self._step, :: self._step], top // self._step, left // self._step
        zone = self._cells.flags[top : top + own.shape[0], left : left + own.shape[1]]
        return bool(
            np.count_nonzero(own & zone) > ZONE_SHARE * min(int(np.count_nonzero(own)), self._cells.count)
        )


class CountingLine:
    """Points are x + yj, so that they subtract and `abs` is their distance."""

    def __init__(self, line: Line, height: int, width: int) -> None:
        self._first, self._second = (complex(x * width, y * height) for x, y in line)

    def distance(self, point: complex) -> float:
        """From the line, as if it had no ends."""
        return abs(_turn(self._first, self._second, point) / (self._second - self._first))

    def crossing(self, before: complex, after: complex) -> Direction | None:
        """The side to which a step crosses the line, if it does so between the line's ends."""
        was_right, is_right = (_turn(self._first, self._second, point) > 0 for point in (before, after))
        if (
            was_right == is_right
            or _turn(before, after, self._first) * _turn(before, after, self._second) > 0
        ):
            return None
        return "right" if is_right else "left"


def _turn(start: complex, end: complex, point: complex) -> float:
    """Positive if the point is to the right of the way from `start` to `end`. The y axis points down."""
    return ((end - start).conjugate() * (point - start)).imag
