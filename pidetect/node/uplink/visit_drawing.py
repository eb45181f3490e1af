"""Draws a visit without a picture: its objects' outlines and paths, over the zones."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pidetect.arrays import Image
from pidetect.detect.result import Result
from pidetect.scene.observation import Rectangle
from pidetect.settings.scene import SceneSettings

LONGEST_SIDE = 640
"""Pixels. A phone's notification shows no more."""
BACKGROUND = (56, 48, 44)
"""BGR: a slate on which both the dark ignored areas and the white zones show."""
DOT_RADIUS = 4
"""Pixels, of the dot at the start of a path."""


class Figure(NamedTuple):
    """One object, in the frame's pixels. With neither `result` nor `outline` it is drawn as its box."""

    box: Rectangle
    result: Result | None = None
    """Of its clearest frame, while it is still in view."""
    outline: tuple[tuple[int, int], ...] = ()
    path: tuple[tuple[int, int], ...] = ()


def draw_visit(figures: Iterable[Figure], shape: tuple[int, int], scene: SceneSettings) -> Image:
    """`shape` is the frame's height and width."""
    import cv2

    from pidetect.overlay import GREEN, YELLOW, draw_areas

    scale = LONGEST_SIDE / max(shape)
    picture = np.full((*(max(round(side * scale), 1) for side in shape), 3), BACKGROUND, np.uint8)
    draw_areas(picture, scene, {})
    for figure in figures:
        x, y, width, height = figure.box
        if figure.outline:
            polygons = [np.array(figure.outline)]
        elif figure.result:
            mask = figure.result.mask[y : y + height, x : x + width]
            polygons = list(
                cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(x, y))[0]
            )
        else:
            polygons = []
        if polygons:
            cv2.fillPoly(picture, [(each * scale).astype(np.int32) for each in polygons], YELLOW, cv2.LINE_AA)
        else:
            cv2.rectangle(picture, [round(each * scale) for each in figure.box], YELLOW, 2)
        if figure.path:
            path = (np.array(figure.path) * scale).astype(np.int32)
            cv2.polylines(picture, [path], False, GREEN, 2, cv2.LINE_AA)
            cv2.circle(picture, path[0].tolist(), DOT_RADIUS, GREEN, cv2.FILLED, cv2.LINE_AA)
    return picture
