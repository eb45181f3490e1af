"""Turns a frame and what was seen in it into a grid of terminal cells.

A cell shows two pixels of picture, as a half block. Where there are keypoints or lines it shows them
instead, as the 2x4 dots of a Braille letter.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from pidetect.arrays import Image, Points
from pidetect.frame import Frame
from pidetect.overlay import CYAN, GREEN, GREY, RED, WHITE, YELLOW, Colour
from pidetect.scene.observation import Observation
from pidetect.settings.scene import Polygon, SceneSettings

UPPER_HALF = ord("▀")
BRAILLE = 0x2800
"""Unicode's blank Braille pattern, to which each dot adds its bit."""
DOT_BITS = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]])
DOTS_DOWN, DOTS_ACROSS = DOT_BITS.shape

PALE_BLUE = (255, 190, 110)
PICTURE_BRIGHTNESS = 0.8
"""Dimmed, so that the dots stand out on it."""
MASK_OPACITY = 0.45
"""Of the yellow over the picture. Chosen by eye, like the next."""
IGNORED_BRIGHTNESS = 0.35


@dataclass
class Cells:
    """Rows by columns. Colours are BGR."""

    letters: NDArray[np.int32]
    ink: Image
    paper: Image


@dataclass
class VisibleLayers:
    keypoints: bool = True
    mask: bool = True


def fitted_size(frame: Frame, columns: int, rows: int) -> tuple[int, int]:
    """The most columns and rows that keep the picture's shape, a cell being twice as high as wide."""
    scale = min(columns / frame.width, 2 * rows / frame.height)
    return max(1, round(frame.width * scale)), max(1, round(frame.height * scale / 2))


class Picture:
    def __init__(self, frame: Frame, columns: int, rows: int) -> None:
        self._frame = frame
        self._columns, self._rows = columns, rows
        self._pixels = self._shrunk(frame.bgr()) * PICTURE_BRIGHTNESS
        self._dots: list[tuple[Image, Colour]] = []
        self._labels: list[tuple[str, int, int, Colour]] = []

    def draw(self, observation: Observation, scene: SceneSettings, layers: VisibleLayers) -> Cells:
        self._shade(scene.ignore)
        self._draw_result(observation, layers)
        for name, polygon in scene.zones.items():
            is_busy = observation.zones.get(name)
            self._outline(np.array(polygon), name, RED if is_busy else WHITE)
        for name, line in scene.lines.items():
            self._outline(np.array(line), name, CYAN)
        for found in observation.objects:
            x, y, width, height = found.box
            corners = np.array([(x, y), (x + width, y), (x + width, y + height), (x, y + height)])
            label, colour = (str(found.id), GREEN) if found.confirmed else ("", GREY)
            self._outline(corners / (self._frame.width, self._frame.height), label, colour)
        return self._cells()

    def _draw_result(self, observation: Observation, layers: VisibleLayers) -> None:
        result = observation.result
        if layers.mask:
            # The root keeps an object in sight that covers only part of a cell.
            cover = np.sqrt(self._shrunk(result.mask)[..., None] / 255) * MASK_OPACITY
            self._pixels += (np.array(YELLOW) - self._pixels) * cover
        if layers.keypoints:
            self._plot(result.keypoints[~result.foreground], PALE_BLUE)
        self._plot(result.keypoints[result.foreground], RED)

    def _shade(self, polygons: tuple[Polygon, ...]) -> None:
        ignored = np.zeros(self._pixels.shape[:2], np.uint8)
        for polygon in polygons:
            cv2.fillPoly(ignored, [_on(ignored, np.array(polygon))], WHITE)
        self._pixels[ignored > 0] *= IGNORED_BRIGHTNESS

    def _plot(self, keypoints: Points, colour: Colour) -> None:
        dots = self._new_dots(colour)
        x, y = _on(dots, keypoints / (self._frame.width, self._frame.height)).T
        dots[y, x] = 1

    def _outline(self, corners: NDArray[np.float64], label: str, colour: Colour) -> None:
        # Outlines of one colour share their dots, or hundreds of boxes would each cost a whole grid.
        is_same = self._dots and self._dots[-1][1] == colour
        dots = self._dots[-1][0] if is_same else self._new_dots(colour)
        points = _on(dots, corners)
        cv2.polylines(dots, [points], True, (1,))
        x, y = min(points.tolist(), key=sum)
        self._labels.append((label, x // DOTS_ACROSS, y // DOTS_DOWN, colour))

    def _new_dots(self, colour: Colour) -> Image:
        self._dots.append((np.zeros((self._rows * DOTS_DOWN, self._columns * DOTS_ACROSS), np.uint8), colour))
        return self._dots[-1][0]

    def _shrunk(self, image: Image) -> NDArray[np.float64]:
        return cv2.resize(image, (self._columns, 2 * self._rows), interpolation=cv2.INTER_AREA).astype(float)

    def _cells(self) -> Cells:
        upper, lower = self._pixels[0::2], self._pixels[1::2]
        cells = Cells(
            np.full(upper.shape[:2], UPPER_HALF, np.int32), upper.astype(np.uint8), lower.astype(np.uint8)
        )
        blend = (upper + lower) / 2
        for dots, colour in self._dots:
            grouped = dots.reshape(self._rows, DOTS_DOWN, self._columns, DOTS_ACROSS)
            bits = np.einsum("rdca,da->rc", grouped, DOT_BITS)
            dotted = bits > 0
            cells.letters[dotted] = BRAILLE + bits[dotted]
            cells.ink[dotted], cells.paper[dotted] = colour, blend[dotted]
        for label, column, row, colour in self._labels:
            # Other letters may be two cells wide, or none.
            letters = [
                ord(letter if " " <= letter <= "~" or "¡" <= letter <= "ɏ" else "?") for letter in label
            ]
            place = row, slice(column, column + len(letters))
            cells.letters[place] = letters[: self._columns - column]
            cells.ink[place], cells.paper[place] = colour, 0
        return cells


def _on(grid: Image, points: NDArray[np.float64]) -> Points:
    """From 0 to 1 coordinates to a grid's own."""
    size = np.array(grid.shape[1::-1])
    return np.asarray(np.minimum(points * size, size - 1), np.int32)
