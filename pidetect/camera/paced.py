"""Plays a recording in real time, so that it behaves as a camera does."""

import time
from collections.abc import Iterator

from pidetect.camera.base import Camera, LazyFrame, Recording
from pidetect.frame import Frame

LONGEST_SKIP_SECONDS = 2.0
"""Skipped video is still decoded. Without a limit, each read of a slow decoder would take longer."""


class PacedCamera(Camera):
    """Playing starts at the first `read`, so nothing is lost while the caller gets ready."""

    frame_interval = 0.0

    def __init__(self, recording: Recording, *, loop: bool) -> None:
        self.fps = recording.fps
        self.description = recording.description
        self._recording = recording
        self._frames = _looped(recording) if loop else recording.lazy_frames()
        self._next = next(self._frames, None)
        self._started: float | None = None
        self._index = -1

    def read(self, timeout: float) -> Frame | None:
        if self._next is None:
            return None
        if self._started is None:
            self._started = time.monotonic()
        clock, load = self._next
        elapsed = time.monotonic() - self._started
        if clock - elapsed > timeout:
            time.sleep(timeout)
            raise self._stalled(timeout, "raise camera.fps")

        skip_limit = clock + LONGEST_SKIP_SECONDS
        self._index += 1
        following = next(self._frames, None)
        while following and following[0] <= elapsed and following[0] <= skip_limit:
            (clock, load), following = following, next(self._frames, None)
            self._index += 1
        self._next, self.frame_interval = following, following[0] - clock if following else 0.0
        # Loading before the sleep, while the caches are warm, is cheaper and adds no delay.
        planes = load()
        wait = self._started + clock - time.monotonic()
        frame = Frame(self._index, time.time() + wait, clock, planes)
        if wait > 0.0:
            time.sleep(wait)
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
