"""Plays scenes through the real detector, and keeps what its network saw beside what it should have said."""

from typing import NamedTuple

import cv2
import numpy as np

from pidetect.detect.auto import Auto
from pidetect.detect.network import INPUTS, Layers, Packed
from pidetect.detect.result import FOREGROUND_CONFIDENCE, Result
from pidetect.lab.truth import FOREGROUND, SHADOW
from pidetect.settings.detector import DetectorSettings
from training.scenes import Scene
from training.stage import Array, moved

ACTIVE, SHARE, SCORED, OBJECT_KEYPOINTS, KEYPOINTS = range(5)
"""The planes of the truth. The shares that objects cover and that are scored are in 255ths."""
EXAMPLES_PER_SCENE = 9
ROWS, COLUMNS = 68, 78
"""Cells, of the part of a frame that is kept. Training crops it a little further."""
DISTANCES, THRESHOLDS = (
    [list(INPUTS).index(f"{kind}_{part}") for kind in ("luma", "chroma")]
    for part in ("distance", "threshold")
)
NOVEL, NOVEL_RATE = (list(INPUTS).index(name) for name in ("novel_keypoints", "novel_rate"))
VISIBLE_SIDE = 9
"""Cells. A part of an object is asked for only if a square of this side around it holds an outlier."""
VISIBLE_SHARE = 0.15
"""Of an object's cells. With fewer outliers than this, none of it is asked for."""
SETTINGS = DetectorSettings()


class Example(NamedTuple):
    inputs: Array
    """Rows x columns x INPUTS."""
    truth: Array
    """Planes x rows x columns."""


def examples_of(scene: Scene, weights: Packed, random: np.random.Generator) -> list[Example]:
    frames = np.flatnonzero(scene.is_labelled)
    frames = frames[frames * scene.period > 0.5]
    if not len(frames):
        return []
    likelihood = np.sqrt(frames)  # a daemon's model is nearly always old
    count = min(EXAMPLES_PER_SCENE, len(frames))
    wanted = set(random.choice(frames, count, replace=False, p=likelihood / likelihood.sum()).tolist())
    auto, found = None, list[Example]()
    for index, shot in zip(range(max(wanted) + 1), scene.shots, strict=False):
        picture: Array = cv2.cvtColor(shot.bgr, cv2.COLOR_BGR2GRAY) if scene.is_grey else shot.bgr
        auto = auto or Auto(picture.shape[1], picture.shape[0], not scene.is_grey, weights)
        auto.keeps_layers, auto.layers = index in wanted, None
        result = auto.process((picture,), scene.period, True, SETTINGS)
        if auto.layers and auto.layers.active.any():
            found.append(_crop(_truth(auto.layers, result, shot.labels), auto.layers, random))
    return found


def _truth(layers: Layers, result: Result, labels: Array) -> Array:
    rows, columns = layers.active.shape
    x, y = layers.offset

    def by_cell(pixels: Array) -> Array:
        steadied = moved(pixels * np.uint8(255), -x, -y, (columns * result.cell, rows * result.cell))
        return cv2.resize(steadied, (columns, rows), interpolation=cv2.INTER_AREA)

    positive, scored = labels == FOREGROUND, (labels == FOREGROUND) | (labels <= SHADOW)
    truth = np.zeros((KEYPOINTS + 1, rows, columns), np.uint8)
    truth[ACTIVE], truth[SCORED] = layers.active, by_cell(scored)
    truth[SHARE] = cv2.divide(by_cell(positive), truth[SCORED], scale=255)
    truth[SCORED] *= layers.active & ~_is_invisible(truth[SHARE], layers.inputs)
    at = result.keypoints[:, 1], result.keypoints[:, 0]
    cell_x, cell_y = ((result.keypoints - (x, y)) // result.cell).clip(0, (columns - 1, rows - 1)).T
    counts = scored[at] & (truth[SCORED, cell_y, cell_x] > 0)
    np.add.at(truth[OBJECT_KEYPOINTS], (cell_y, cell_x), positive[at] & counts)
    np.add.at(truth[KEYPOINTS], (cell_y, cell_x), counts)
    return truth


def _is_invisible(share: Array, inputs: Array) -> Array:
    """To ask for objects that no model can see would teach the network to make them up."""
    outliers = np.asarray((inputs[..., DISTANCES] > inputs[..., THRESHOLDS]).any(2), np.uint8)
    outliers |= inputs[..., NOVEL] > 2 * inputs[..., NOVEL_RATE]
    is_near = cv2.dilate(outliers, np.ones((VISIBLE_SIDE, VISIBLE_SIDE), np.uint8)) > 0
    numbers: Array = cv2.connectedComponents(share)[1]
    areas, seen = (np.bincount(numbers.ravel(), each.ravel()) for each in (share, share * outliers))
    return np.asarray((share > 0) & ~(is_near & (seen >= VISIBLE_SHARE * areas)[numbers]))


def _crop(truth: Array, layers: Layers, random: np.random.Generator) -> Example:
    """Around a mistake, an object, or any cell where the network ran, with equal chances."""
    is_object = (truth[SHARE] > 127) & layers.active
    said = np.zeros_like(is_object)
    said[: len(layers.confidence), : layers.confidence.shape[1]] = layers.confidence >= FOREGROUND_CONFIDENCE
    is_wrong = (said != is_object) & (truth[SCORED] > 0)
    kinds = [kind for kind in (is_wrong, is_object, layers.active) if kind.any()]
    anchor = random.choice(np.argwhere(kinds[random.integers(len(kinds))]))
    corner = anchor - random.uniform(0.15, 0.85, 2) * (ROWS, COLUMNS)
    top, left = corner.clip(0, np.subtract(truth.shape[1:], (ROWS, COLUMNS))).astype(int) // 2 * 2
    rows, columns = np.s_[top : top + ROWS, left : left + COLUMNS]
    return Example(layers.inputs[rows, columns].copy(), truth[:, rows, columns].copy())
