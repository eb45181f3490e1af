"""Draws what the pipeline saw onto the frame."""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from pidetect.arrays import Image, Mask, Points
from pidetect.frame import Frame
from pidetect.scene.observation import Observation, SceneObject
from pidetect.settings.scene import Polygon, SceneSettings

Colour = tuple[int, int, int]

RED = (0, 0, 255)
BLUE = (255, 110, 0)
GREEN = (80, 230, 80)
YELLOW = (0, 220, 255)
CYAN = (255, 255, 0)
WHITE = (255, 255, 255)
GREY = (170, 170, 170)
BLACK = (0, 0, 0)

MASK_OPACITY = 0.35
"""From 0 to 1. Keypoints stay visible through the tint."""
IGNORED_OPACITY = 0.6
"""From 0 to 1. Enough of an ignored area shows to check where it lies."""
FONT = cv2.FONT_HERSHEY_SIMPLEX
PIXELS_PER_STROKE = 640
"""Lines, dots and letters grow by one step for each so many pixels of picture."""
ARROW_TIP_STROKES = 12
"""The length of an arrow's head, in line widths."""


def draw_overlay(frame: Frame, observation: Observation, settings: SceneSettings) -> Image:
    """The frame in BGR, with foreground keypoints red, background ones blue, the mask, boxes and zones."""
    picture = frame.bgr()
    stroke = _stroke(picture)
    result = observation.result
    _tint(picture, result.mask, YELLOW, MASK_OPACITY)
    _dots(picture, result.keypoints[~result.foreground], BLUE, stroke)
    _dots(picture, result.keypoints[result.foreground], RED, stroke)
    draw_areas(picture, settings, observation.zones)
    for found in observation.objects:
        _box(picture, found, stroke)
    state = "motion" if observation.motion else "quiet" if result.settled else "learning"
    caption = f"{frame.index}  {result.mode}  {state}"
    _label(picture, caption, 0, frame.height, RED if observation.motion else WHITE, stroke)
    return picture


def draw_areas(picture: Image, settings: SceneSettings, motion_in: Mapping[str, bool]) -> None:
    """Ignored areas dark, zones white or red, and each line as an arrow from its first point."""
    stroke = _stroke(picture)
    _shade_ignored(picture, settings.ignore)
    for name, polygon in settings.zones.items():
        colour = RED if motion_in.get(name) else WHITE
        corners = _corners(picture, polygon)
        cv2.polylines(picture, [corners], True, colour, stroke, cv2.LINE_AA)
        x, y = min(corners.tolist(), key=sum)
        _label(picture, name, x, y, colour, stroke)
    for name, line in settings.lines.items():
        (x, y), end = _corners(picture, line).tolist()
        tip = ARROW_TIP_STROKES * stroke / max(math.dist((x, y), end), 1)
        cv2.arrowedLine(picture, (x, y), end, CYAN, stroke, cv2.LINE_AA, tipLength=tip)
        _label(picture, name, x, y, CYAN, stroke)


def _stroke(picture: Image) -> int:
    return max(1, round(int(max(picture.shape[:2])) / PIXELS_PER_STROKE))


def _tint(picture: Image, where: Mask, colour: Colour, opacity: float) -> None:
    blend = np.column_stack([np.eye(3) * (1 - opacity), np.multiply(colour, opacity)])
    cv2.copyTo(cv2.transform(picture, blend), where, picture)


def _dots(picture: Image, points: Points, colour: Colour, stroke: int) -> None:
    height, width = picture.shape[:2]
    for down in range(-stroke, stroke):
        for across in range(-stroke, stroke):
            rows, columns = points[:, 1] + down, points[:, 0] + across
            picture[rows.clip(0, height - 1), columns.clip(0, width - 1)] = colour


def _shade_ignored(picture: Image, polygons: tuple[Polygon, ...]) -> None:
    if not polygons:
        return
    ignored = np.zeros(picture.shape[:2], np.uint8)
    for polygon in polygons:
        cv2.fillPoly(ignored, [_corners(picture, polygon)], WHITE)
    _tint(picture, ignored, BLACK, IGNORED_OPACITY)


def _corners(picture: Image, polygon: Polygon) -> Points:
    height, width = picture.shape[:2]
    return np.array([(round(x * (width - 1)), round(y * (height - 1))) for x, y in polygon], np.int32)


def _box(picture: Image, found: SceneObject, stroke: int) -> None:
    x, y, width, height = found.box
    cv2.rectangle(
        picture, (x, y), (x + width - 1, y + height - 1), GREEN if found.confirmed else GREY, stroke
    )
    if found.confirmed:
        _label(picture, str(found.id), x, y, GREEN, stroke)


def _label(picture: Image, text: str, x: int, y: int, colour: Colour, stroke: int) -> None:
    """Write on a black plate whose top left corner is as near to x, y as the picture allows."""
    scale, margin = 0.4 * stroke, 2 * stroke
    (width, height), descent = cv2.getTextSize(text, FONT, scale, stroke)
    plate_width, plate_height = width + 2 * margin, height + descent + margin
    x = max(0, min(x, picture.shape[1] - plate_width))
    y = max(0, min(y, picture.shape[0] - plate_height))
    picture[y : y + plate_height, x : x + plate_width] = BLACK
    cv2.putText(picture, text, (x + margin, y + margin + height), FONT, scale, colour, stroke, cv2.LINE_AA)
