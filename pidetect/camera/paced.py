"""Plays a recording in real time, so that it behaves as a camera does."""

import time

from pidetect.camera.base import Camera, Recording
from pidetect.frame import Frame

# Skipping through a video means decoding it. Without a limit, a decoder that is slower than
# real time would spend longer on each read than on the one before.
LONGEST_SKIP_SECONDS = 2.0


class PacedCamera(Camera):
    """Playing starts at the first `read`, so nothing is lost while the caller gets ready."""

    def __init__(self, recording: Recording, *, loop: bool) -> None:
        self.fps = recording.fps
        self.description = recording.description
        self._recording = recording
        self._loop = loop
        self._started: float | None = None
        self._next = 0
        self._lap_start = 0

    def read(self, timeout: float) -> Frame | None:
        now = time.monotonic()
        if self._started is None:
            self._started = now
        newest = int((now - self._started) * self.fps)
        index = self._next + min(max(newest - self._next, 0), int(LONGEST_SKIP_SECONDS * self.fps))
        due = self._started + index / self.fps
        time.sleep(min(max(due - now, 0), timeout))
        if due - now > timeout:
            raise self._stalled(timeout, "raise camera.fps")

        self._next = index + 1
        planes = self._recording.planes_at(index - self._lap_start)
        if planes is None and self._loop:
            self._lap_start = index
            planes = self._recording.planes_at(0)
        if planes is None:
            return None
        return Frame(index, time.time() - (time.monotonic() - due), index / self.fps, planes)

    def close(self) -> None:
        self._recording.close()
