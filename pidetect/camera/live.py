"""Drains a USB or network camera on a thread of its own, so that no frame waits in a buffer."""

import math
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from queue import Empty, SimpleQueue
from typing import TypeAlias

from pidetect.camera.base import Camera
from pidetect.errors import CameraError
from pidetect.frame import Frame, Planes
from pidetect.settings.camera import CAMERA_FPS, CameraSettings

LiveFrames: TypeAlias = Generator[tuple[float | None, Callable[[], Planes | None]], None, None]
"""Each frame's timestamp, if it has one, and the function that loads it or finds it damaged."""

CLOSE_SECONDS = 1.0
"""How long closing waits for the thread."""
EARLY_SHARE = 0.5
"""A frame may come this share of a period before it is due, since sources jitter."""
LONGEST_DELAY_SECONDS = 2.0
"""A frame that arrives later than this, by its timestamp, is timed on arrival instead."""
CLOCK_TOLERANCE = 1.001
"""Timestamps are stretched by this, so that a camera whose clock is slow does not fall behind."""


class CaptureClock:
    """Maps a source's timestamps onto the monotonic clock, free of the network's jitter.

    No frame is taken after it arrives, so the frames with the least delay set the offset.
    """

    def __init__(self) -> None:
        self._timestamp: float | None = None
        self._clock = -math.inf

    def place(self, timestamp: float | None, arrival: float) -> float:
        last, self._timestamp = self._timestamp, timestamp
        step = 0 if timestamp is None or last is None else timestamp - last
        clock = self._clock + step * CLOCK_TOLERANCE
        self._clock = clock if step > 0 and 0 < arrival - clock < LONGEST_DELAY_SECONDS else arrival
        return self._clock


class LiveCapture(Camera):
    """Frames beyond `camera.fps` are skipped unconverted, and do not count as captured."""

    def __init__(self, frames: LiveFrames, description: str, settings: CameraSettings) -> None:
        self.description = description
        self.fps = settings.fps or CAMERA_FPS
        self._newest: SimpleQueue[Frame | None] = SimpleQueue()
        """At most one frame. None follows it when the source is lost."""
        self._closing = False
        self._thread = threading.Thread(target=self._run, args=(frames,), name="capture", daemon=True)
        self._thread.start()

    def read(self, timeout: float) -> Frame:
        try:
            frame = self._newest.get(timeout=timeout)
        except Empty:
            raise self._stalled(timeout, "check its connection") from None
        if frame is None:
            self._newest.put(None)
            raise CameraError(f"{self.description} was lost: check its connection")
        return frame

    def close(self) -> None:
        """A thread that waits on a silent source releases it when that read times out."""
        self._closing = True
        self._thread.join(CLOSE_SECONDS)

    def _run(self, frames: LiveFrames) -> None:
        try:
            with closing(frames):
                self._drain(frames)
        finally:
            self._newest.put(None)

    def _drain(self, frames: LiveFrames) -> None:
        index, due, period = 0, -math.inf, 1 / self.fps
        capture_clock = CaptureClock()
        for timestamp, load in frames:
            if self._closing:
                return
            arrival = time.monotonic()
            clock = capture_clock.place(timestamp, arrival)
            if clock < due - EARLY_SHARE * period:
                continue
            due = max(due, clock - EARLY_SHARE * period) + period
            captured = time.time() - (arrival - clock)
            if planes := load():
                with suppress(Empty):
                    self._newest.get_nowait()
                self._newest.put(Frame(index, captured, clock, planes))
            index += 1
