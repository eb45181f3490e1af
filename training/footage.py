"""The real pictures that scenes are made from: labelled videos, their cut-out objects, and photographs."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from pidetect.lab.dataset import find_videos
from pidetect.lab.labelled import LabelledVideo
from pidetect.lab.truth import BACKGROUND, FOREGROUND, UNKNOWN, Truth
from pidetect.settings.camera import CameraSettings
from training.stage import Array

OPENCV_DATA = Path("/usr/share/doc/opencv-doc/examples/data")
PHOTOGRAPHS = (
    "aero1.jpg aero3.jpg aloeL.jpg baboon.jpg basketball1.png blox.jpg board.jpg box_in_scene.png "
    "building.jpg butterfly.jpg chicky_512.png ela_original.jpg fruits.jpg graf1.png home.jpg left.jpg "
    "left01.jpg leuvenA.jpg leuvenB.jpg licenseplate_motion.jpg messi5.jpg right.jpg rubberwhale1.png "
    "squirrel_cls.jpg stuff.jpg sudoku.png"
)
EMPTY_FRAMES = {"canoe": 835, "Curtain": 700, "office": 570, "rain": 66, "WavingTrees": 240, "tree": 50}
"""How many frames at the start of each video show no object; model-labelled, from contact sheets."""
SPARSE = 30
"""A video with fewer masks than this labels only frames with objects, so a blank mask is a mistake."""
SMALLEST_CUT_OUT = 300
"""Pixels of area."""
POSES = 12
"""The frames in a cut-out's sequence."""


@dataclass
class Video:
    name: str
    frames: list[Array]
    labels: dict[int, Array]
    """By the frame's index."""


@dataclass
class Footage:
    videos: list[Video]
    empty_videos: list[Video]
    photographs: list[Array]
    cut_outs: list[list[list[Array]]]
    """By video, sequences of BGRA pictures of one object."""


def load(data: Path, left_out: Collection[str]) -> Footage:
    videos = [_read(video) for video in find_videos(data) if video.name not in left_out]
    tree = cv2.VideoCapture(str(OPENCV_DATA / "tree.avi"))
    unlabelled = Video("tree", [tree.read()[1] for _ in range(EMPTY_FRAMES["tree"])], {})
    photographs = [np.asarray(cv2.imread(str(OPENCV_DATA / name))) for name in PHOTOGRAPHS.split()]
    return Footage(
        videos,
        [_empty_start(video) for video in (*videos, unlabelled) if video.name in EMPTY_FRAMES],
        photographs,
        [sequences for video in videos if (sequences := _cut_outs(video))],
    )


def _read(labelled: LabelledVideo) -> Video:
    video = Video(labelled.name, [], {})
    for frame, truth in labelled.samples(CameraSettings()):
        video.frames.append(frame.bgr())
        if truth and (len(labelled.masks) >= SPARSE or truth.positive.any()):
            video.labels[frame.index] = _labels(truth)
    return video


def _labels(truth: Truth) -> Array:
    return np.select([truth.positive, truth.negative], [FOREGROUND, BACKGROUND], UNKNOWN).astype(np.uint8)


def _empty_start(video: Video) -> Video:
    frames = video.frames[: EMPTY_FRAMES[video.name]]
    return Video(
        video.name, frames, dict.fromkeys(range(len(frames)), np.zeros(frames[0].shape[:2], np.uint8))
    )


def _cut_outs(video: Video) -> list[list[Array]]:
    indices = list(video.labels)[:: 1 if len(video.labels) < 400 else 2]
    runs = [indices[start : start + POSES] for start in range(0, len(indices), POSES)]
    sequences = [[_largest_object(video.frames[i], video.labels[i]) for i in run] for run in runs]
    return [poses for sequence in sequences if (poses := [pose for pose in sequence if pose is not None])]


def _largest_object(frame: Array, labels: Array) -> Array | None:
    count, numbers, stats, _ = cv2.connectedComponentsWithStats((labels == FOREGROUND).astype(np.uint8))
    if count < 2 or stats[1:, cv2.CC_STAT_AREA].max() < SMALLEST_CUT_OUT:
        return None
    largest = 1 + int(stats[1:, cv2.CC_STAT_AREA].argmax())
    x, y, width, height = stats[largest, :4]
    return np.dstack([frame, (numbers == largest) * np.uint8(255)])[y : y + height, x : x + width].copy()
