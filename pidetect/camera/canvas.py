"""Just enough drawing for the mock camera, in NumPy alone: OpenCV takes too long to import."""

from random import Random
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from pidetect.arrays import Flags

Colour: TypeAlias = int
"""0xRRGGBB."""

Box: TypeAlias = tuple[float, float, float, float]
"""Left, top, width and height, in the canvas's units."""

# Full-range BT.601, as a Pi camera delivers it.
RGB_TO_YUV = ((0.299, 0.587, 0.114), (-0.1687, -0.3313, 0.5), (0.5, -0.4187, -0.0813))
YUV_OFFSETS = (0, 128, 128)


def random_bytes(random: Random, *shape: int) -> NDArray[np.uint8]:
    """Uniform bytes that are the same under every version of NumPy."""
    return np.frombuffer(random.randbytes(int(np.prod(shape))), np.uint8).reshape(shape)


def shade(colour: Colour, factor: float) -> Colour:
    return int.from_bytes(bytes(min(int(part * factor), 255) for part in colour.to_bytes(3)))


class Canvas:
    """Y, U and V at full size, drawn on in units of `scale` pixels."""

    def __init__(self, width: int, height: int, scale: float) -> None:
        self.yuv = np.zeros((3, height, width), np.uint8)
        self.painted = np.zeros((height, width), np.bool_)
        self.width = width / scale
        self._scale = scale

    def rectangle(self, box: Box, colour: Colour) -> None:
        rows, columns = self._slices(box)
        self.yuv[:, rows, columns] = _to_yuv(colour)
        self.painted[rows, columns] = True

    def ellipse(self, box: Box, colour: Colour) -> None:
        across, down = self._grid(box)
        self._fill(box, across**2 + down**2 <= 1, colour)

    def taper(self, box: Box, top: float, bottom: float, colour: Colour) -> None:
        """A trapezium, whose top and bottom edges are those shares of the box's width."""
        across, down = self._grid(box)
        self._fill(box, abs(across) <= top + (bottom - top) * (down + 1) / 2, colour)

    def roughen(self, box: Box, random: Random, grain: tuple[float, float], depth: int) -> None:
        """Vary the brightness by up to `depth`, in cells of `grain` units laid like bricks."""
        region = self.yuv[0][self._slices(box)]
        height, width = region.shape
        wide, high = (max(round(side * self._scale), 1) for side in grain)
        cells = random_bytes(random, height // high + 1, width // wide + 2).astype(np.int16)
        courses = (cells % (2 * depth + 1) - depth).repeat(wide, axis=1)
        courses[::2] = np.roll(courses[::2], wide // 2, axis=1)
        region[:] = (region + courses.repeat(high, axis=0)[:height, :width]).clip(0, 255)

    def _slices(self, box: Box) -> tuple[slice, slice]:
        left, top, width, height = box
        edges = (max(round(edge * self._scale), 0) for edge in (top, top + height, left, left + width))
        return slice(next(edges), next(edges)), slice(next(edges), next(edges))

    def _grid(self, box: Box) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Where the box's pixels lie in it, from -1 to 1, across and down."""
        left, top, width, height = box
        rows, columns = self._slices(box)
        ys = np.arange(*rows.indices(self.painted.shape[0]))[:, None]
        xs = np.arange(*columns.indices(self.painted.shape[1]))
        return (
            ((xs + 0.5) / self._scale - left) * 2 / width - 1,
            ((ys + 0.5) / self._scale - top) * 2 / height - 1,
        )

    def _fill(self, box: Box, inside: Flags, colour: Colour) -> None:
        rows, columns = self._slices(box)
        np.copyto(self.yuv[:, rows, columns], _to_yuv(colour), where=inside)
        self.painted[rows, columns] |= inside


def _to_yuv(colour: Colour) -> NDArray[np.uint8]:
    red, green, blue = colour.to_bytes(3)
    levels = [
        int(r * red + g * green + b * blue + offset)
        for (r, g, b), offset in zip(RGB_TO_YUV, YUV_OFFSETS, strict=True)
    ]
    return np.array(levels, np.uint8).reshape(3, 1, 1)
