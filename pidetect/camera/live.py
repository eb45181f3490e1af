"""Keeps an OpenCV capture drained on a thread of its own, so that no frame waits in a buffer."""

import threading
import time
from dataclasses import replace
from typing import cast

import cv2

from pidetect.arrays import Image
from pidetect.camera.base import Camera
from pidetect.camera.quiet import quietly
from pidetect.camera.shape import shaped
from pidetect.errors import CameraError
from pidetect.frame import Frame
from pidetect.settings.camera import CAMERA_FPS, CAMERA_WIDTH, CameraSettings

CLOSE_SECONDS = 1.0
EARLY = 0.5
"""A frame may come this share of a period before it is due, since sources jitter."""


class LiveCapture(Camera):
    """Frames past `camera.fps` are passed over unconverted, and do not count as captured."""

    def __init__(self, capture: cv2.VideoCapture, description: str, settings: CameraSettings) -> None:
        self.description = description
        self.fps = settings.fps or CAMERA_FPS
        self._settings = settings
        self._changed = threading.Condition()
        self._newest: Frame | None = None
        self._ended = False
        self._thread = threading.Thread(target=self._run, args=(capture,), name="capture", daemon=True)
        self._thread.start()

    def read(self, timeout: float) -> Frame:
        with self._changed:
            if not self._changed.wait_for(lambda: self._newest or self._ended, timeout):
                raise self._stalled(timeout, "check its connection")
            frame, self._newest = self._newest, None
        if frame is None:
            raise CameraError(f"{self.description} was lost: check its connection")
        return replace(frame, planes=(shaped(frame.planes[0], self._settings, widest=CAMERA_WIDTH),))

    def close(self) -> None:
        """A thread that is stuck in a silent source lets go of it when OpenCV's time-out ends."""
        self._end()
        self._thread.join(CLOSE_SECONDS)

    def _run(self, capture: cv2.VideoCapture) -> None:
        try:
            self._drain(capture)
        finally:
            capture.release()
            self._end()

    def _drain(self, capture: cv2.VideoCapture) -> None:
        index, due, period = 0, 0.0, 1 / self.fps
        while not self._ended and capture.grab():
            clock, now = time.monotonic(), time.time()
            if clock < due - EARLY * period:
                continue
            due = max(due, clock - EARLY * period) + period
            with quietly():  # Webcams' JPEGs often upset libjpeg.
                decoded, image = capture.retrieve()
            if decoded:
                with self._changed:
                    self._newest = Frame(index, now, clock, (cast(Image, image),))
                    self._changed.notify()
            index += 1

    def _end(self) -> None:
        with self._changed:
            self._ended = True
            self._changed.notify()
