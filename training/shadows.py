"""What an object does to its surroundings: shadows, glow and reflections. None is a part of it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import cv2
import numpy as np

from training.stage import Array, Shot, Stage, blurred, coloured, lay_over, window_on


@dataclass
class Cast(ABC):
    """A blurred and distorted copy of an object."""

    shear: Array
    """Maps a place on an object to its copy's, both from the object's feet."""
    offset: tuple[float, float]
    """In the object's heights."""
    softness: float
    fading: float
    """The share of its strength that is lost from the feet to the head."""

    def cast(self, shot: Shot, sprite: Array, corner: Array) -> None:
        height, width = sprite.shape[:2]
        feet = np.array([width / 2, height])
        shift = corner + feet + np.multiply(self.offset, height) - self.shear @ feet
        corners = np.array([[0, 0], [width, 0], [0, height], [width, height]]) @ self.shear.T + shift
        reach = 2.5 * self.softness
        if window := window_on(shot, corners.min(0) - reach, corners.max(0) + reach):
            place, origin, size = window
            source = self._source(sprite, np.linspace(1 - self.fading, 1, height, dtype=np.float32)[:, None])
            copy = cv2.warpAffine(source, np.column_stack([self.shear, shift - origin]), size)
            shot.bgr[place] = self._applied(shot.bgr[place], blurred(copy, self.softness))

    @abstractmethod
    def _source(self, sprite: Array, strength: Array) -> Array: ...

    @abstractmethod
    def _applied(self, bgr: Array, copy: Array) -> Array: ...


@dataclass
class Shadow(Cast):
    depth: Array
    """The share of blue, green and red that it takes. A glow's is negative."""
    floor: float = 0
    """The level of what lies in shade already, and so gets no darker."""

    def _source(self, sprite: Array, strength: Array) -> Array:
        return np.asarray(sprite[..., 3] * strength)

    def _applied(self, bgr: Array, copy: Array) -> Array:
        lit = cv2.subtract(bgr, np.full(3, float(self.floor)))
        return cv2.subtract(bgr, lit * coloured(copy, self.depth / 255), dtype=cv2.CV_8U)


@dataclass
class Reflection(Cast):
    opacity: float

    def _source(self, sprite: Array, strength: Array) -> Array:
        return (sprite * (self.opacity * strength[..., None])).astype(np.uint8)

    def _applied(self, bgr: Array, copy: Array) -> Array:
        return lay_over(bgr, copy)


def shade(stage: Stage, least: float, most: float) -> Array:
    """A shadow's depth. The sky leaves it a little blue, and a room's walls a little red."""
    return np.asarray(stage.between(least, most) * (1 + stage.between(-0.07, 0.15) * np.array([-1, 0, 0.6])))


def casts(stage: Stage, height: float) -> list[Cast]:
    """Those of one scene, whose objects are about so many pixels tall."""
    found: list[Cast] = [_shadow(stage)] if stage.chance(0.85) else []
    if stage.chance(0.35):  # it blocks or returns some of the light from all around
        depth = shade(stage, 0.08, 0.4) * stage.random.choice([1, 1, 1, -0.6])
        offset = (stage.between(-0.4, 0.4), stage.between(0, 0.4))
        found.append(Shadow(np.diag([1.5, 1]), offset, min(height * stage.scale(0.08, 0.3), 20), 0, depth))
    if stage.chance(0.2):  # in a wet road or a polished floor
        mirror = np.diag([1, -stage.between(0.6, 1.1)])
        found.append(
            Reflection(mirror, (0, 0), stage.scale(0.7, 4), stage.between(0, 1), stage.scale(0.08, 0.45))
        )
    elif stage.chance(0.08):  # in glass or metal
        mirror, offset = np.diag([-stage.between(0.4, 1), 1]), (stage.between(-0.9, 0.9), -0.05)
        found.append(Reflection(mirror, offset, stage.scale(1, 4), 0, stage.scale(0.08, 0.3)))
    return found


def _shadow(stage: Stage) -> Shadow:
    kind = stage.random.choice(["sun", "floor", "wall", "under"], p=[0.42, 0.2, 0.18, 0.2])
    floor = stage.between(0, 45) * stage.chance(0.5)
    if kind == "sun":
        squash = stage.scale(0.12, 0.7) * stage.random.choice([-1, 1])
        shear, offset = np.array([[1, stage.between(-2, 2)], [0, squash]]), (0.0, -stage.between(0.02, 0.15))
        return Shadow(
            shear, offset, stage.scale(0.5, 3), stage.between(0, 0.3), shade(stage, 0.35, 0.85), floor
        )
    if kind == "floor":
        shear = np.array([[1.2, stage.between(-0.5, 0.5)], [0, -stage.between(0.15, 0.8)]])
        return Shadow(shear, (0, -0.05), stage.scale(1.5, 6), stage.between(0.3, 1), shade(stage, 0.12, 0.6))
    if kind == "wall":
        offset = (stage.between(-0.4, 0.4), stage.between(-0.1, 0.2))
        return Shadow(np.eye(2), offset, stage.scale(1, 10), 0, shade(stage, 0.1, 0.55))
    offset = (stage.between(-0.25, 0.25), stage.between(0.03, 0.2))
    return Shadow(np.diag([1.05, 0.6]), offset, stage.scale(0.6, 3), 0, shade(stage, 0.5, 0.9), floor)
