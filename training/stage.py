"""What the parts of a generated scene share: its size, its randomness, and the frame being painted."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


@dataclass
class Shot:
    time: float
    bgr: Array
    labels: Array
    """In CDnet's values."""


@dataclass
class Stage:
    width: int
    height: int
    seconds: float
    period: float
    """The seconds from one frame to the next."""
    random: np.random.Generator
    view: Array
    """The first frame of the background."""

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    def chance(self, share: float) -> bool:
        return bool(self.random.random() < share)

    def between(self, low: float, high: float) -> float:
        return float(self.random.uniform(low, high))

    def scale(self, low: float, high: float) -> float:
        """Evenly spread in its logarithm."""
        return float(low * (high / low) ** self.random.random())

    def grid(self) -> tuple[Array, Array]:
        x, y = np.meshgrid(np.arange(self.width, dtype=np.float32), np.arange(self.height, dtype=np.float32))
        return x, y

    def lumps(self, pixels: float, size: tuple[int, int] | None = None) -> Array:
        """A smooth random field, mostly within -1 and 1, whose lumps are about so many pixels wide."""
        width, height = size or self.size
        coarse = self.random.normal(0, 0.5, (round(height / pixels) + 2, round(width / pixels) + 2))
        return cv2.resize(coarse.astype(np.float32), (width, height), interpolation=cv2.INTER_CUBIC)

    def region(self, softness: float) -> Array:
        """1 in a random part of the picture and 0 outside, with an edge blurred by a sigma in pixels."""
        inside: Array
        if self.chance(0.5):
            inside = self.lumps(self.scale(0.15, 0.7) * self.width) > self.between(-0.2, 0.5)
        else:
            centre = self.random.random(2) * self.size
            corners = centre + self.random.normal(0, self.scale(0.1, 0.7) * self.width, (5, 2))
            hull = cv2.convexHull(corners.astype(np.int32))
            inside = cv2.fillPoly(np.zeros((self.height, self.width), np.uint8), [hull], (1,))
        return blurred(inside.astype(np.float32), softness)

    def switching(self, rise: float) -> Callable[[float], float]:
        """A value that goes between 0 and 1 a few times, each time within `rise` seconds."""
        times = np.sort(self.random.uniform(0.1, 1, self.random.integers(1, 5))) * self.seconds
        signs, start = np.resize([1, -1], len(times)), self.chance(0.5)
        return lambda time: abs(float(np.clip((time - times) / rise, 0, 1) @ signs) - start)

    def swaying(self, hertz: float) -> Callable[[float], float]:
        """A value that swings irregularly, mostly within -1 and 1."""
        rates = 2 * np.pi * hertz * self.random.uniform(0.7, 1.3, 3) * (0.35, 1, 2.3)
        phases = self.random.uniform(0, 2 * np.pi, 3)
        return lambda time: float(np.sin(rates * time + phases) @ (0.5, 0.5, 0.25))


Step: TypeAlias = Callable[[Shot], None]
Effect: TypeAlias = Callable[[Stage], Step]
"""Draws its parameters at random, and returns what it does to each frame."""


def blurred(picture: Array, sigma: float) -> Array:
    if sigma > 4:  # a wide Gaussian is slow, and a box twice over looks the same
        side = round(2.4 * sigma) | 1
        return cv2.blur(cv2.blur(picture, (side, side)), (side, side))
    return cv2.GaussianBlur(picture, (0, 0), sigma) if sigma > 0.3 else picture


def coloured(field: Array, colour: Array) -> Array:
    return cv2.merge([field * np.float32(part) for part in colour])


def moved(
    picture: Array, x: float, y: float, size: tuple[int, int], border: int = cv2.BORDER_CONSTANT
) -> Array:
    return cv2.warpAffine(picture, np.array([[1, 0, x], [0, 1, y]], np.float32), size, borderMode=border)


def multiply(shot: Shot, gain: Array) -> None:
    shot.bgr = cv2.multiply(shot.bgr, gain, dtype=cv2.CV_8U)


def overlay(shot: Shot, other: Array, share: Array) -> None:
    shot.bgr = cv2.blendLinear(other, shot.bgr, share, 1 - share)


def lay_over(bgr: Array, bgra: Array) -> Array:
    """The colours of `bgra` are multiplied by its alpha already."""
    behind = cv2.multiply(bgr, cv2.merge([255 - bgra[..., 3]] * 3), scale=1 / 255)
    return cv2.add(behind, cv2.cvtColor(bgra, cv2.COLOR_BGRA2BGR))


def window_on(
    shot: Shot, low: Array, high: Array
) -> tuple[tuple[slice, slice], Array, tuple[int, int]] | None:
    """The part of a box that is in the picture: as slices, its corner and its size."""
    low = np.floor(low).astype(int).clip(min=0)
    high = np.minimum(np.ceil(high).astype(int), shot.labels.shape[::-1])
    if (high - low < 2).any():
        return None
    width, height = (high - low).tolist()
    return np.s_[low[1] : high[1], low[0] : high[0]], low, (width, height)
