"""Keeps the decoders' own complaints off the terminal: they name no file, and may hold a password."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager

import cv2

OPENCV_SILENT = 0
FFMPEG_QUIET = "-8"

_libc = ctypes.CDLL(None)
_libc.fopen.restype = ctypes.c_void_p
_c_stderr = ctypes.c_void_p.in_dll(_libc, "stderr")
_terminal = _c_stderr.value
_nowhere = _libc.fopen(os.devnull.encode(), b"we")


@contextmanager
def quietly() -> Iterator[None]:
    """Silence OpenCV and FFmpeg for good, and libjpeg and libpng meanwhile.

    Those two have no setting, and print to C's `stderr`. Swapping that stream, where redirecting
    descriptor 2 would not, lets other threads go on logging from Python.
    """
    os.environ["OPENCV_FFMPEG_LOGLEVEL"] = FFMPEG_QUIET
    getattr(cv2.utils, "logging", cv2).setLogLevel(OPENCV_SILENT)  # It moved after OpenCV 4.10.
    _c_stderr.value = _nowhere
    try:
        yield
    finally:
        _c_stderr.value = _terminal
