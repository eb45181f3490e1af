"""The clips that the detector's benchmarks share, and the contenders, which take one frame at a time."""

import os
from collections.abc import Callable
from itertools import islice
from typing import TextIO

import cv2
import numpy as np

import pidetect
from pidetect.arrays import Image
from pidetect.camera.sources import open_recording
from pidetect.settings.camera import CameraSettings

Contender = Callable[[Image], object]

VTEST = "/usr/share/doc/opencv-doc/examples/data/vtest.avi"
THRESHOLD = 20

cv2.setNumThreads(0)


def quiet_stdout() -> TextIO:
    """Silences standard output, where pybgs announces each of its objects, and returns the way to it."""
    out = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    return out


def as_grey(frame: Image) -> Image:
    return frame if frame.ndim == 2 else cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)


def clip(source: str, size: tuple[int, int], length: int, colour: bool = False) -> list[Image]:
    with open_recording(CameraSettings(source=source)) as recording:
        frames = (frame.bgr() if colour else frame.grey() for frame in islice(recording, length))
        return [cv2.resize(frame, size) for frame in frames]


def noise(size: tuple[int, int], length: int) -> list[Image]:
    return list(np.random.default_rng(0).integers(0, 256, (length, *size[::-1]), np.uint8))


def ours(mode: str, **settings: object) -> Contender:
    """It reads the mask, which is made only on demand, because the peers make one."""
    detector = pidetect.Detector(mode, **settings)
    return lambda frame: detector.process(frame).mask


def our_fast() -> Contender:
    return lambda grey: pidetect.fast(grey, THRESHOLD)


def opencv_fast() -> Contender:
    return cv2.FastFeatureDetector_create(THRESHOLD).detect


def cnt_and_fast() -> Contender:
    subtractor, fast = cv2.bgsegm.createBackgroundSubtractorCNT(), opencv_fast()

    def process(frame: Image) -> object:
        grey = as_grey(frame)
        return subtractor.apply(grey), fast(grey)

    return process
