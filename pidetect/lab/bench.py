"""Times the detector, and measures the load of the whole pipeline, on this machine."""

import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from typing import TypeAlias

from msgspec.structs import asdict

from pidetect.camera.mock import CROSSING_SECONDS, EMPTY_SECONDS, MockScene
from pidetect.camera.shape import wanted_size
from pidetect.camera.sources import MOCK_SENSOR, open_recording
from pidetect.detect.detector import Detector
from pidetect.errors import CameraError, FrameError
from pidetect.frame import Frame
from pidetect.pipeline import Pipeline
from pidetect.settings.camera import CAMERA_FPS, CAMERA_WIDTH, CameraSettings
from pidetect.settings.detector import DetectorSettings
from pidetect.settings.schema import Settings

Contender: TypeAlias = Callable[[Frame], Callable[[], object]]
"""Makes a frame ready, and returns the work to be timed."""

MOG2 = "OpenCV's MOG2"
MAX_FRAMES = 120
"""Something crosses the mock's street throughout the later half of these."""
MIN_FRAMES = 6
"""Enough for a median of three, after as many to warm up."""
SECONDS_EACH = 1.0
"""CPU time after which a slow mode's timing stops."""
DETECTOR_SHARE = 0.5
"""Of each frame's time. The rest is for capture, objects, publishing and busier scenes."""
LOAD_FRAMES = 20
"""Frames that are timed for each of the idle and the busy load."""
SETTLING_SECONDS = 5.0
"""Of the empty street before the idle load is timed, for the models to be learned."""
LONGEST_SLEEP_SECONDS = 1 / 15
"""Between timed frames. The caches are cold by then, so a longer one would only keep the user waiting."""


@dataclass(frozen=True)
class Timing:
    name: str
    width: int
    height: int
    frame_ms: float | None = None
    fps: float | None = None
    """The frame rate that it can hold."""
    refusal: str | None = None


@dataclass(frozen=True)
class Load:
    """The pipeline's CPU time, in percent of one core."""

    mode: str
    width: int
    height: int
    fps: float
    idle_percent: float
    busy_percent: float


def measure_load(settings: Settings) -> Load:
    """On the mock's street at the configured size and rate, sleeping between frames as the daemon does."""
    fps = settings.camera.fps or CAMERA_FPS
    street = MockScene(*wanted_size(settings.camera, MOCK_SENSOR, CAMERA_WIDTH))
    pipeline, indices = Pipeline(settings), count()

    def process(street_time: float, sleep: float = 0) -> float:
        index = next(indices)
        frame = Frame(index, index / fps, index / fps, street.planes(street_time))
        time.sleep(sleep)
        start = time.thread_time()
        pipeline.process(frame)
        return time.thread_time() - start

    def percent(street_times: Iterable[float]) -> float:
        sleep = min(1 / fps, LONGEST_SLEEP_SECONDS)
        return 100 * fps * statistics.fmean(process(each, sleep) for each in street_times)

    # The street is empty at any time before its first visit, and each time has noise of its own.
    for step in range(max(round(SETTLING_SECONDS * min(fps, CAMERA_FPS)), LOAD_FRAMES)):
        process(-1 - step)
    idle = percent(step / LOAD_FRAMES for step in range(LOAD_FRAMES))
    mid_crossing = EMPTY_SECONDS + CROSSING_SECONDS / 3
    busy = percent(mid_crossing + step / CAMERA_FPS for step in range(LOAD_FRAMES))
    return Load(settings.detector.mode, street.width, street.height, fps, idle, busy)


def time_mode(camera: CameraSettings, settings: DetectorSettings) -> Timing:
    detector = Detector(**asdict(settings))
    return _timing(
        settings.mode, lambda frame: partial(detector.process_planes, frame.planes, frame.clock), camera
    )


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
        for frame in islice(recording, MAX_FRAMES):
            work, start = contender(frame), time.thread_time()
            try:
                work()
            except FrameError as error:
                return Timing(name, frame.width, frame.height, refusal=str(error))
            seconds.append(time.thread_time() - start)
            if len(seconds) >= MIN_FRAMES and sum(seconds) > SECONDS_EACH:
                break
    if len(seconds) < MIN_FRAMES:
        raise CameraError(f"{camera.source} is too short to time: it needs {MIN_FRAMES} frames")
    typical = statistics.median(seconds[len(seconds) // 2 :])
    return Timing(name, frame.width, frame.height, typical * 1000, DETECTOR_SHARE / typical)
