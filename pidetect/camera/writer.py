"""Writes video clips that `replay`, `tune` and ordinary players can open."""

from pathlib import Path
from typing import Self

import cv2

from pidetect.arrays import Image
from pidetect.camera.quiet import quietly
from pidetect.errors import CameraError, FrameError

# The encoders that every build of OpenCV has.
CODECS = {".avi": "MJPG", ".mov": "mp4v", ".mp4": "mp4v"}


class ClipWriter:
    """The file's suffix picks the format, and the first frame sets the size."""

    def __init__(self, path: Path, fps: float) -> None:
        if path.suffix.lower() not in CODECS:
            raise CameraError(f"cannot write {path}: a video's name must end in {', '.join(CODECS)}")
        self._path = path
        self._fps = round(fps, 2)  # MPEG-4 refuses a rate whose fraction needs more than 16 bits.
        self._writer: cv2.VideoWriter | None = None
        self._size = (0, 0)
        self._written = 0

    def write(self, bgr: Image) -> None:
        size = (bgr.shape[1], bgr.shape[0])
        if self._writer is None:
            self._writer, self._size = self._open(size), size
        if size != self._size:
            raise FrameError(f"cannot write {self._path}: the frames changed size")
        self._writer.write(bgr)
        self._written += 1

    def close(self) -> None:
        if self._writer is None:
            return
        self._writer.release()
        self._writer = None
        # OpenCV hides failed writes, but the count of frames is the last thing that it writes.
        with quietly():
            saved = cv2.VideoCapture(str(self._path.absolute()), cv2.CAP_FFMPEG)
        if saved.get(cv2.CAP_PROP_FRAME_COUNT) < self._written:
            raise CameraError(f"cannot write all of {self._path}: the disk may be full")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open(self, size: tuple[int, int]) -> cv2.VideoWriter:
        try:
            self._path.touch()  # OpenCV would not say why it failed.
        except OSError as error:
            raise CameraError(f"cannot write {self._path}: {error.strerror}") from error
        codec = cv2.VideoWriter.fourcc(*CODECS[self._path.suffix.lower()])
        with quietly():
            writer = cv2.VideoWriter(str(self._path.absolute()), cv2.CAP_FFMPEG, codec, self._fps, size)
        if not writer.isOpened():
            raise CameraError(f"cannot write {self._path}: the encoder refused {size[0]}x{size[1]}")
        return writer
