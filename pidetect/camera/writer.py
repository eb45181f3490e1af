"""Writes frames as a video that keeps their timing, and that plays even if the power was cut."""

import io
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import av
import numpy as np

from pidetect.camera.decoder import planes_of
from pidetect.errors import CameraError, FrameError
from pidetect.frame import Frame

SUFFIXES = (".mp4", ".mov", ".avi")
PIXEL_FORMAT = "yuvj420p"
"""Full-range YUV420, so that a camera's planes are encoded as they are."""
MP4_TICK = Fraction(1, 90_000)
"""MPEG's usual unit of time, in seconds."""
KEY_FRAME_SECONDS = 4
"""A key frame costs about as much as two seconds of a quiet scene. Players seek to them."""
SYNC_SECONDS = 1
"""The length of an MP4 fragment, and the time between syncs to the disk. A power cut loses up to both."""

MP4_OPTIONS = {
    "movflags": "empty_moov+default_base_moof+frag_keyframe",
    "frag_duration": str(SYNC_SECONDS * 1_000_000),
    "flush_packets": "1",
}
H264_OPTIONS = {
    "preset": "ultrafast",
    "tune": "zerolatency",  # No frames wait in the encoder.
    "x264-params": "cabac=1:deblock=0,0",  # The two tools that save most for their cost.
    "crf": "25",
    # sYCC, as a Pi camera gives it. Chromium assumes limited range unless all three are named.
    "colorspace": "smpte170m",
    "color_primaries": "bt709",
    "color_trc": "iec61966-2-1",
}
MJPEG_OPTIONS = {"qmin": "3", "qmax": "3"}


class VideoWriteError(CameraError):
    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"cannot write {path}: {reason}")
        self.reason = reason


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise VideoWriteError(path, f"a video's name must end in {', '.join(SUFFIXES)}")


class _OutputFile(io.FileIO):
    """Keeps the first error for later. FFmpeg ignores one at the end of a fragmented MP4."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        try:
            while rest and not self.error:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error
        return len(data)


class ClipWriter:
    """Fragmented H.264, or Motion JPEG for `.avi`. The first frame creates the file and sets its size.

    Frames are placed by their `clock`. `fps` is the nominal rate, to which AVI rounds their times.
    """

    def __init__(self, path: Path, fps: float) -> None:
        check_suffix(path)
        self.frames = 0
        self.seconds = 0.0
        self._path = path
        self._rate = Fraction(fps).limit_denominator(1001)
        self._is_avi = path.suffix.lower() == ".avi"
        self._tick = 1 / self._rate if self._is_avi else MP4_TICK
        self._open_files = ExitStack()
        self._last_pts = -1
        self._synced_at = time.monotonic()

    def write(self, frame: Frame) -> None:
        with self._explaining_errors():
            if not self.frames:
                self._open(frame)
            if (frame.width, frame.height) != self._size:
                raise FrameError(f"cannot write {self._path}: the frames changed size")
            pts = round((frame.clock - self._start) / float(self._tick))
            if pts < self._last_pts:  # Frames come faster than an AVI's rate.
                return
            picture = _to_av(frame, self._stream.width, self._stream.height)
            picture.pts = self._last_pts = max(pts, self._last_pts + 1)
            picture.time_base = self._tick
            self._container.mux(self._stream.encode(picture))
            self.frames += 1
            self.seconds = float(self._last_pts * self._tick + 1 / self._rate)
            if self._file.error or time.monotonic() - self._synced_at >= SYNC_SECONDS:
                self._sync()

    def close(self) -> None:
        with self._explaining_errors():
            self._open_files.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with suppress(*([VideoWriteError] if error_type else [])):  # The first error has the cause.
            self.close()

    def _open(self, frame: Frame) -> None:
        self._start, self._size = frame.clock, (frame.width, frame.height)
        self._file = self._open_files.enter_context(_OutputFile(self._path, "w"))
        self._open_files.callback(self._sync)
        options = {} if self._is_avi else MP4_OPTIONS
        self._container = av.open(self._file, "w", self._path.suffix[1:].lower(), container_options=options)
        self._open_files.callback(self._container.close)
        if self._is_avi:
            self._stream = self._container.add_stream("mjpeg", self._rate, options=dict(MJPEG_OPTIONS))
        else:
            self._stream = self._container.add_stream("libx264", self._rate, options=dict(H264_OPTIONS))
        codec = self._stream.codec_context
        codec.width, codec.height = frame.width & ~1, frame.height & ~1  # As YUV420 needs.
        codec.pix_fmt = PIXEL_FORMAT
        codec.time_base = self._stream.time_base = self._tick
        codec.gop_size = round(KEY_FRAME_SECONDS * self._rate)
        codec.thread_count = 1

    def _sync(self) -> None:
        if self._file.error:
            raise self._file.error
        os.fdatasync(self._file)
        self._synced_at = time.monotonic()

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except (av.FFmpegError, OSError) as error:
            raise VideoWriteError(self._path, error.strerror or str(error)) from error


def _to_av(frame: Frame, width: int, height: int) -> av.VideoFrame:
    first, *chroma = frame.planes
    if not chroma:  # The encoder converts it.
        layout = "gray" if first.ndim == 2 else "bgr24"
        return av.VideoFrame.from_ndarray(np.ascontiguousarray(first[:height, :width]), layout)
    picture = av.VideoFrame(width, height, PIXEL_FORMAT)
    for target, source in zip(planes_of(picture), frame.planes, strict=True):
        target[:] = source[: target.shape[0], : target.shape[1]]
    return picture
