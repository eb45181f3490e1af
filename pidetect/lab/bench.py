"""Times the detector on this machine."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TypeAlias

from msgspec.structs import asdict

from pidetect.camera.sources import open_recording
from pidetect.detect.detector import Detector
from pidetect.errors import CameraError, FrameError
from pidetect.frame import Frame
from pidetect.pipeline import detect
from pidetect.settings.camera import CameraSettings
from pidetect.settings.detector import DetectorSettings

Contender: TypeAlias = Callable[[Frame], Callable[[], object]]
"""Makes a frame ready, and returns the work to be timed."""

MOG2 = "OpenCV's MOG2"
MOST_FRAMES = 120  # the mock street is busy throughout the later half
FEWEST_FRAMES = 6
SECONDS_EACH = 1.0
DETECTOR_SHARE = 0.5  # of each frame's time; the rest is for capture, objects, publishing and busier scenes


@dataclass(frozen=True)
class Timing:
    name: str
    width: int
    height: int
    frame_ms: float | None = None
    fps: float | None = None
    """The frame rate that it can hold."""
    refusal: str | None = None


def time_mode(camera: CameraSettings, settings: DetectorSettings) -> Timing:
    detector = Detector(**asdict(settings))
    return _timing(settings.mode, lambda frame: partial(detect, detector, frame), camera)


def time_mog2(camera: CameraSettings) -> Timing:
    """Its mask alone, without keypoints or the conversion to BGR, on one core like the others."""
    import cv2

    model, threads = cv2.createBackgroundSubtractorMOG2(), cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        return _timing(MOG2, lambda frame: partial(model.apply, frame.bgr()), camera)
    finally:
        cv2.setNumThreads(threads)


def _timing(name: str, contender: Contender, camera: CameraSettings) -> Timing:
    """The median over the later half of the frames, by when the model has warmed up.

    It is CPU time, so that a running daemon does not spoil it.
    """
    seconds: list[float] = []
    with open_recording(camera) as recording:
        for frame in islice(recording, MOST_FRAMES):
            work, start = contender(frame), time.thread_time()
            try:
                work()
            except FrameError as error:
                return Timing(name, frame.width, frame.height, refusal=str(error))
            seconds.append(time.thread_time() - start)
            if len(seconds) >= FEWEST_FRAMES and sum(seconds) > SECONDS_EACH:
                break
    if len(seconds) < FEWEST_FRAMES:
        raise CameraError(f"{camera.source} is too short to time: it needs {FEWEST_FRAMES} frames")
    typical = statistics.median(seconds[len(seconds) // 2 :])
    return Timing(name, frame.width, frame.height, typical * 1000, DETECTOR_SHARE / typical)
