"""The two pixel methods that the LFBBM+ paper compares itself with."""

import numpy as np

from pidetect.arrays import Image
from pidetect.detect.result import Result
from pidetect.frame import Frame, Planes
from pidetect.kernels import native
from pidetect.settings.detector import DetectorSettings

DIFFERENCE = 30  # grey levels
MOG_SETTLING_FRAMES = 10
MOG_SHADOW = 127


class FrameDifference:
    """Foreground is whatever differs from one static frame: the first."""

    def __init__(self, width: int, height: int, colour: bool, settings: DetectorSettings) -> None:
        self._fast = native.Fast(width, height)
        self._background: Image | None = None

    def process(self, planes: Planes, elapsed: float, learning: bool, settings: DetectorSettings) -> Result:
        grey = native.to_grey(planes[0])
        if self._background is None:
            self._background = grey.copy()
        distance = np.maximum(grey, self._background) - np.minimum(grey, self._background)
        mask = np.negative(np.greater(distance, DIFFERENCE, order="C").view(np.uint8))
        keypoints = self._fast.detect(grey, settings.threshold)
        return Result(keypoints, native.under_mask(mask, keypoints), mask, "framediff")


class Mog:
    """OpenCV's mixture of Gaussians, MOG2, at its defaults. Shadows count as background."""

    def __init__(self, width: int, height: int, colour: bool, settings: DetectorSettings) -> None:
        import cv2

        self._fast = native.Fast(width, height)
        self._model = cv2.createBackgroundSubtractorMOG2()
        self._learned = 0

    def process(self, planes: Planes, elapsed: float, learning: bool, settings: DetectorSettings) -> Result:
        picture = planes[0] if len(planes) == 1 else Frame(0, 0, 0, planes).bgr()
        labels = self._model.apply(np.ascontiguousarray(picture), learningRate=-1 if learning else 0)
        self._learned += learning
        mask = np.negative(np.greater(labels, MOG_SHADOW).view(np.uint8))
        keypoints = self._fast.detect(native.to_grey(planes[0]), settings.threshold)
        settled = self._learned >= MOG_SETTLING_FRAMES
        return Result(keypoints, native.under_mask(mask, keypoints), mask, "mog", settled=settled)
