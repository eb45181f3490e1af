"""Plays scenes through the real detector, and keeps what its network saw beside what it should have said."""

import cv2
import numpy as np

from pidetect.detect.auto import Auto
from pidetect.detect.network import INPUTS, Layers, Packed
from pidetect.detect.result import FOREGROUND_CONFIDENCE, Result
from pidetect.lab.truth import FOREGROUND, SHADOW
from pidetect.settings.detector import DetectorSettings
from training.scenes import Scene
from training.stage import Array, moved

ACTIVE, SHARE, SCORED, OBJECT_KEYPOINTS, KEYPOINTS = range(len(INPUTS), len(INPUTS) + 5)
"""The channels after the inputs. The shares that objects cover and that are scored are in 255ths."""
EXAMPLES_PER_SCENE = 9
ROWS, COLUMNS = 68, 78
"""Cells, of the part of a frame that is kept. Training crops it a little further."""
DISTANCES, THRESHOLDS = (
    [list(INPUTS).index(f"{kind}_{part}") for kind in ("luma", "chroma")]
    for part in ("distance", "threshold")
)
VISIBLE_SIDE = 9
"""Cells. A part of an object is asked for only if a square of this side around it holds an outlier."""
SETTINGS = DetectorSettings()


def examples_of(scene: Scene, weights: Packed, random: np.random.Generator) -> list[Array]:
    """Each is ROWS x COLUMNS x channels, of bytes."""
    frames = np.flatnonzero(scene.is_labelled)
    frames = frames[frames * scene.period > 0.5]
    if not len(frames):
        return []
    likelihood = np.sqrt(frames)  # a daemon's model is nearly always old
    count = min(EXAMPLES_PER_SCENE, len(frames))
    wanted = set(random.choice(frames, count, replace=False, p=likelihood / likelihood.sum()).tolist())
    auto, found = None, list[Array]()
    for index, shot in zip(range(max(wanted) + 1), scene.shots, strict=False):
        picture: Array = cv2.cvtColor(shot.bgr, cv2.COLOR_BGR2GRAY) if scene.is_grey else shot.bgr
        auto = auto or Auto(picture.shape[1], picture.shape[0], not scene.is_grey, weights)
        auto.keeps_layers, auto.layers = index in wanted, None
        result = auto.process((picture,), scene.period, True, SETTINGS)
        if auto.layers and auto.layers.active.any():
            found.append(_crop(_cells(auto.layers, result, shot.labels), auto.layers, random))
    return found


def _cells(layers: Layers, result: Result, labels: Array) -> Array:
    rows, columns = layers.active.shape
    x, y = layers.offset

    def by_cell(pixels: Array) -> Array:
        steadied = moved(pixels * np.uint8(255), -x, -y, (columns * result.cell, rows * result.cell))
        return cv2.resize(steadied, (columns, rows), interpolation=cv2.INTER_AREA)

    positive, scored = labels == FOREGROUND, (labels == FOREGROUND) | (labels <= SHADOW)
    cells = np.zeros((rows, columns, KEYPOINTS + 1), np.uint8)
    cells[..., :ACTIVE], cells[..., ACTIVE] = layers.inputs, layers.active
    cells[..., SCORED] = by_cell(scored) * layers.active
    cells[..., SHARE] = cv2.divide(by_cell(positive), by_cell(scored), scale=255)
    # To ask for objects that no model can see would teach the network to make them up.
    distance, threshold = layers.inputs[..., DISTANCES], layers.inputs[..., THRESHOLDS]
    outliers = np.asarray((distance > threshold).any(2), np.uint8)
    is_visible = cv2.dilate(outliers, np.ones((VISIBLE_SIDE, VISIBLE_SIDE), np.uint8)) > 0
    cells[..., SCORED] *= is_visible | (cells[..., SHARE] == 0)
    at = result.keypoints[:, 1], result.keypoints[:, 0]
    cell_x, cell_y = ((result.keypoints - (x, y)) // result.cell).clip(0, (columns - 1, rows - 1)).T
    counts = scored[at] & (cells[cell_y, cell_x, SCORED] > 0)
    np.add.at(cells[..., OBJECT_KEYPOINTS], (cell_y, cell_x), positive[at] & counts)
    np.add.at(cells[..., KEYPOINTS], (cell_y, cell_x), counts)
    return cells


def _crop(cells: Array, layers: Layers, random: np.random.Generator) -> Array:
    """Around a mistake, an object, or any cell where the network ran, with equal chances."""
    is_object = (cells[..., SHARE] > 127) & layers.active
    said = np.zeros_like(is_object)
    said[: len(layers.confidence), : layers.confidence.shape[1]] = layers.confidence >= FOREGROUND_CONFIDENCE
    is_wrong = (said != is_object) & (cells[..., SCORED] > 0)
    kinds = [kind for kind in (is_wrong, is_object, layers.active) if kind.any()]
    anchor = random.choice(np.argwhere(kinds[random.integers(len(kinds))]))
    corner = anchor - random.uniform(0.15, 0.85, 2) * (ROWS, COLUMNS)
    top, left = corner.clip(0, np.subtract(cells.shape[:2], (ROWS, COLUMNS))).astype(int) // 2 * 2
    return cells[top : top + ROWS, left : left + COLUMNS].copy()
