"""Shapes for the mock camera, each a NumPy expression. OpenCV would add 19 MB to the daemon's memory."""

from random import Random
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from pidetect.arrays import Flags

Colour: TypeAlias = int
"""0xRRGGBB."""

Box: TypeAlias = tuple[float, float, float, float]
"""Left, top, width and height, in the canvas's units."""

RGB_TO_YUV = np.array([(0.299, 0.587, 0.114), (-0.1687, -0.3313, 0.5), (0.5, -0.4187, -0.0813)])
"""Full-range BT.601, as a Pi camera delivers it."""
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
        self.opaque = np.zeros((height, width), np.bool_)
        self.width = width / scale
        self._scale = scale

    def rectangle(self, box: Box, colour: Colour) -> None:
        self._fill(box, True, colour)

    def ellipse(self, box: Box, colour: Colour) -> None:
        x, y = self._coordinates(box)
        self._fill(box, x**2 + y**2 <= 1, colour)

    def trapezium(self, box: Box, top: float, bottom: float, colour: Colour) -> None:
        """Its top and bottom edges are those shares of the box's width."""
        x, y = self._coordinates(box)
        self._fill(box, abs(x) <= top + (bottom - top) * (y + 1) / 2, colour)

    def texture(self, box: Box, random: Random, grain: tuple[float, float], depth: int) -> None:
        """Vary the brightness by up to `depth`, in cells of `grain` units laid like bricks."""
        region = self.yuv[0][self._pixels(box)]
        height, width = region.shape
        wide, high = (max(round(side * self._scale), 1) for side in grain)
        cells = random_bytes(random, height // high + 1, width // wide + 2).astype(np.int16)
        rows = (cells % (2 * depth + 1) - depth).repeat(wide, axis=1)
        rows[::2] = np.roll(rows[::2], wide // 2, axis=1)
        region[:] = (region + rows.repeat(high, axis=0)[:height, :width]).clip(0, 255)

    def _pixels(self, box: Box) -> tuple[slice, slice]:
        left, top, width, height = box
        x0, y0, x1, y1 = (
            max(round(edge * self._scale), 0) for edge in (left, top, left + width, top + height)
        )
        return np.s_[y0:y1, x0:x1]

    def _coordinates(self, box: Box) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The x and y of the box's pixels, from -1 to 1."""
        left, top, width, height = box
        ys, xs = (
            (np.arange(length)[span] + 0.5) / self._scale
            for length, span in zip(self.opaque.shape, self._pixels(box), strict=True)
        )
        return (xs - left) * 2 / width - 1, (ys[:, None] - top) * 2 / height - 1

    def _fill(self, box: Box, inside: Flags | bool, colour: Colour) -> None:
        levels = (RGB_TO_YUV * list(colour.to_bytes(3))).sum(axis=1) + YUV_OFFSETS
        np.copyto(self.yuv[:, *self._pixels(box)], levels.astype(np.uint8)[:, None, None], where=inside)
        self.opaque[self._pixels(box)] |= inside
