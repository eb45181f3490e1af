"""A video file, read as a recording."""

from pathlib import Path
from typing import cast

import cv2

from pidetect.arrays import Image
from pidetect.camera.base import Recording
from pidetect.camera.frame import Planes
from pidetect.camera.quiet import quietly
from pidetect.camera.shape import shaped
from pidetect.errors import CameraError
from pidetect.settings.camera import CameraSettings


class VideoFile(Recording):
    def __init__(self, path: Path, settings: CameraSettings) -> None:
        self.description = str(path)
        self._path = path
        self._settings = settings
        self._open()
        self.fps = settings.fps or self._capture.get(cv2.CAP_PROP_FPS)
        count = self._capture.get(cv2.CAP_PROP_FRAME_COUNT)
        self.length = int(count) if count > 0 else None

    def planes_at(self, index: int) -> Planes | None:
        if index < self._position:
            # Raw H.264 and MJPEG cannot seek.
            self.close()
            self._open()
        while self._position < index:
            if not self._capture.grab():
                return None
            self._position += 1
        decoded, image = self._capture.retrieve()
        if not decoded:
            raise CameraError(f"cannot decode frame {index} of {self._path}")
        return (shaped(cast(Image, image), self._settings),)

    def close(self) -> None:
        self._capture.release()

    def _open(self) -> None:
        # An absolute path keeps FFmpeg from taking "12:30.mp4" for a URL.
        with quietly():
            self._capture = cv2.VideoCapture(str(self._path.absolute()), cv2.CAP_FFMPEG)
        if not self._capture.grab():
            self.close()
            raise CameraError(f"cannot read {self._path}: it is damaged, or is not a video")
        self._position = 0
