"""Plays a recording in real time, so that it behaves as a camera does."""

import time
from collections.abc import Iterator

from pidetect.camera.base import Camera, LazyFrame, Recording
from pidetect.frame import Frame

LONGEST_SKIP_SECONDS = 2.0
"""Skipped video is still decoded. Without a limit, each read of a slow decoder would take longer."""


class PacedCamera(Camera):
    """Playing starts at the first `read`, so nothing is lost while the caller gets ready."""

    def __init__(self, recording: Recording, *, loop: bool) -> None:
        self.fps = recording.fps
        self.description = recording.description
        self._recording = recording
        self._frames = _looped(recording) if loop else recording.lazy_frames()
        self._next = next(self._frames, None)
        self._started: float | None = None
        self._index = -1
        self._clock = 0.0

    @property
    def frame_interval(self) -> float:
        return self._next[0] - self._clock if self._next else 0.0

    def read(self, timeout: float) -> Frame | None:
        if self._next is None:
            return None
        if self._started is None:
            self._started = time.monotonic()
        elapsed = time.monotonic() - self._started
        if self._next[0] - elapsed > timeout:
            time.sleep(timeout)
            raise self._stalled(timeout, "raise camera.fps")

        skip_until = min(elapsed, self._next[0] + LONGEST_SKIP_SECONDS)
        while True:
            (self._clock, load), self._next = self._next, next(self._frames, None)
            self._index += 1
            if self._next is None or self._next[0] > skip_until:
                break
        # Loading before the sleep, while the caches are warm, is cheaper and adds no delay.
        planes = load()
        due = self._started + self._clock
        now = time.monotonic()
        frame = Frame(self._index, time.time() + (due - now), self._clock, planes)
        if due > now:
            time.sleep(due - now)
        return frame

    def close(self) -> None:
        self._recording.close()


def _looped(recording: Recording) -> Iterator[LazyFrame]:
    lap_start = 0.0
    while True:
        seconds = None
        for seconds, load in recording.lazy_frames():
            yield lap_start + seconds, load
        if seconds is None:
            return
        lap_start += seconds + 1 / recording.fps
