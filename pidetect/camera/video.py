"""A video file, read as a recording."""

import logging
from pathlib import Path
from typing import cast

import cv2

from pidetect.arrays import Image
from pidetect.camera.base import Recording
from pidetect.camera.quiet import quietly
from pidetect.camera.shape import shaped
from pidetect.errors import CameraError
from pidetect.frame import Planes
from pidetect.settings.camera import CameraSettings

log = logging.getLogger(__name__)

RAW_SUFFIXES = frozenset({".264", ".h264", ".h265", ".mjpeg", ".mjpg"})
"""These have no timestamps, and each version of FFmpeg guesses another rate."""
FASTEST_BELIEVABLE_FPS = 1000
ASSUMED_FPS = 30.0
"""The default of `rpicam-vid`."""
LONGEST_GAP_SECONDS = 10
"""A longer gap between timestamps is a cut."""
TEXT_ART = cv2.VideoWriter.fourcc(*"ansi")
"""FFmpeg will play a text file as a video of a terminal."""


class VideoFile(Recording):
    def __init__(self, path: Path, settings: CameraSettings) -> None:
        self.description = str(path)
        self._path = path
        self._settings = settings
        self._open()
        rate = self._capture.get(cv2.CAP_PROP_FPS)
        believable = 0 < rate <= FASTEST_BELIEVABLE_FPS and path.suffix.lower() not in RAW_SUFFIXES
        self._own_fps = rate if believable else 0.0
        self.fps = settings.fps or self._own_fps or ASSUMED_FPS
        count = self._capture.get(cv2.CAP_PROP_FRAME_COUNT)
        self.length = int(count) if count > 0 else None

    def planes_at(self, index: int) -> Planes | None:
        if index < self._position:
            # Raw H.264 and MJPEG cannot seek.
            self.close()
            self._open()
        while self._position < index:
            if not self._capture.grab():
                self._note_end()
                return None
            self._advance()
        decoded, image = self._capture.retrieve()
        if not decoded:
            raise CameraError(f"cannot decode frame {index} of {self._path}")
        return (shaped(cast(Image, image), self._settings),)

    def close(self) -> None:
        self._capture.release()

    def _advance(self) -> None:
        """A frame that comes late also fills the places before it, so an uneven video keeps its timing."""
        self._position += 1
        late = int((self._seconds() - self._origin) * self._own_fps) - self._position
        if late > LONGEST_GAP_SECONDS * self._own_fps:
            self._origin += late / self._own_fps
        elif late > 1:  # One is within what reordered frames are out by.
            self._position += late

    def _seconds(self) -> float:
        return self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000

    def _note_end(self) -> None:
        found = self._position + 1
        # A second's grace, as some containers' counts are only estimates from their duration.
        if self.length is not None and self.length - found > self.fps:
            log.warning(
                "%s ends after %d of its %d frames: it may be damaged", self._path, found, self.length
            )
        self.length = found

    def _open(self) -> None:
        try:
            self._path.open("rb").close()  # OpenCV would not say why it failed.
        except OSError as error:
            raise CameraError(f"cannot read {self._path}: {error.strerror}") from error
        # An absolute path keeps FFmpeg from taking "12:30.mp4" for a URL.
        with quietly():
            self._capture = cv2.VideoCapture(str(self._path.absolute()), cv2.CAP_FFMPEG)
        if not self._capture.grab() or self._capture.get(cv2.CAP_PROP_FOURCC) == TEXT_ART:
            self.close()
            raise CameraError(f"cannot read {self._path}: it is damaged, or is not a video")
        self._position = 0
        self._origin = self._seconds()
