"""A generated scene that knows its own ground truth, delivered as YUV420 like a Pi camera's."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from random import Random

import numpy as np

from pidetect.arrays import Flags, Image, Mask
from pidetect.camera import mock_street
from pidetect.camera.base import LazyFrame, Recording
from pidetect.camera.canvas import Canvas, random_bytes
from pidetect.camera.mock_sprites import AIRCRAFT, VEHICLES, Sprite
from pidetect.camera.shape import UPRIGHT, Orientation, oriented
from pidetect.frame import Planes

EMPTY_SECONDS = 2.5
"""Before the first visit, for the background to be learned."""
CROSSING_SECONDS = 4.5
"""For a sprite to cross the picture."""
QUIET_SECONDS = 4.5
"""Between visits, for an episode to end."""
VISITS_A_ROUND = 3
"""Every sprite passes once a round: an aircraft alone, a vehicle alone, and one of each."""

MAX_NOISE = 3
"""In grey levels either way, for a standard deviation of 1.6."""
NOISE_OFFSETS = 1 << 16
"""Each frame takes its noise from one long strip, starting at one of this many places."""


@dataclass(frozen=True, slots=True)
class MockObject:
    name: str
    box: tuple[int, int, int, int]
    """x, y, width and height of the part that is in the picture."""


@dataclass(frozen=True, slots=True)
class _Placed:
    """A sprite's visible part, and where that falls in the picture."""

    name: str
    yuv: Image
    opaque: Flags
    place: tuple[slice, slice]


class MockScene:
    """A street that things pass through. The seed picks the street and their order, never the things.

    An odd width or height is rounded down, as YUV420 needs.
    """

    def __init__(self, width: int = 640, height: int = 480, seed: int = 0) -> None:
        self.width, self.height = _even(width), _even(height)
        self._seed = seed
        self._scale = self.height / mock_street.HEIGHT
        self._pictures: dict[str, tuple[Image, Flags]] = {}
        random = Random(seed)
        street = Canvas(self.width, self.height, self._scale)
        mock_street.paint_street(street, random)
        self._background = np.concatenate([plane.ravel() for plane in _subsampled(_with_headroom(street))])
        dice = random_bytes(random, self._background.size + NOISE_OFFSETS)
        # Two four-sided dice. Negative sums wrap around, and wrap back when they are added.
        self._noise = (dice & MAX_NOISE) + (dice >> 6) - np.uint8(MAX_NOISE)

    def planes(self, time: float) -> Planes:
        """Y, U and V at `time` seconds, in new memory."""
        pixels = self._background.copy()
        luma, chroma = np.split(pixels, [self.width * self.height])
        planes = (luma.reshape(self.height, self.width), *chroma.reshape(2, self.height // 2, -1))
        for placed in self._placed(time):
            sprite = _subsampled(placed.yuv)
            np.copyto(planes[0][placed.place], sprite[0], where=placed.opaque)
            halved = tuple(slice(span.start // 2, span.stop // 2) for span in placed.place)
            for plane, colour in zip(planes[1:], sprite[1:], strict=True):
                np.copyto(plane[halved], colour, where=placed.opaque[::2, ::2])
        offset = Random(round(time * 1e6)).randrange(NOISE_OFFSETS)
        pixels += self._noise[offset : offset + pixels.size]
        return planes

    def mask(self, time: float) -> Mask:
        """The ground truth: 255 wherever a passing thing covers the street."""
        mask = np.zeros((self.height, self.width), np.uint8)
        for placed in self._placed(time):
            mask[placed.place][placed.opaque] = 255
        return mask

    def objects(self, time: float) -> list[MockObject]:
        found = []
        for placed in self._placed(time):
            rows, columns = placed.place
            box = (columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start)
            found.append(MockObject(placed.name, box))
        return found

    def _placed(self, time: float) -> list[_Placed]:
        # Neighbouring seeds are a little out of step, as cameras along one street would be.
        since_first = time - EMPTY_SECONDS - self._seed % 3
        visit, elapsed = divmod(since_first, CROSSING_SECONDS + QUIET_SECONDS)
        if visit < 0 or elapsed >= CROSSING_SECONDS:
            return []
        placed = (self._place(each, elapsed / CROSSING_SECONDS) for each in self._visitors(int(visit)))
        return [each for each in placed if each is not None]

    def _visitors(self, visit: int) -> tuple[Sprite, ...]:
        round_number, turn = divmod(visit, VISITS_A_ROUND)
        random = Random(self._seed << 32 | round_number)
        aircraft, vehicles = random.sample(AIRCRAFT, 2), random.sample(VEHICLES, 2)
        visits = [(aircraft[0],), (vehicles[0],), (aircraft[1], vehicles[1])]
        return visits[(turn + self._seed) % VISITS_A_ROUND]

    def _place(self, sprite: Sprite, progress: float) -> _Placed | None:
        yuv, opaque = self._picture_of(sprite)
        height, width = opaque.shape
        if sprite.leftwards:
            progress = 1 - progress
        left, top = _even(progress * (self.width + width)) - width, _even(sprite.top * self._scale)
        start, stop = max(left, 0), min(left + width, self.width)
        if start >= stop:
            return None
        visible = slice(start - left, stop - left)
        place = (slice(top, top + height), slice(start, stop))
        return _Placed(sprite.name, yuv[..., visible], opaque[:, visible], place)

    def _picture_of(self, sprite: Sprite) -> tuple[Image, Flags]:
        """Painted when it is first needed, to keep start-up short."""
        if sprite.name not in self._pictures:
            canvas = Canvas(
                _even(sprite.width * self._scale), _even(sprite.height * self._scale), self._scale
            )
            sprite.paint(canvas, Random(sprite.name))
            self._pictures[sprite.name] = _with_headroom(canvas), canvas.opaque
        return self._pictures[sprite.name]


class MockRecording(Recording):
    """The scene at a steady rate, for `length` frames or without end."""

    def __init__(
        self, scene: MockScene, fps: float, length: int | None, orientation: Orientation = UPRIGHT
    ) -> None:
        self.scene = scene
        self.fps = fps
        self.length = length
        self.description = "the mock camera"
        self._orientation = orientation

    def lazy_frames(self) -> Iterator[LazyFrame]:
        for index in islice(count(), self.length):
            yield index / self.fps, partial(self._load, index / self.fps)

    def _load(self, seconds: float) -> Planes:
        return oriented(self.scene.planes(seconds), self._orientation)


def _even(number: float) -> int:
    return int(number) & ~1


def _subsampled(yuv: Image) -> Planes:
    return yuv[0], yuv[1, ::2, ::2], yuv[2, ::2, ::2]


def _with_headroom(canvas: Canvas) -> Image:
    """Its planes, clipped so that adding noise cannot overflow."""
    return canvas.yuv.clip(MAX_NOISE, 255 - MAX_NOISE)
