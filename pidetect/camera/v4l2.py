"""Asks a Video4Linux device what OpenCV does not report: its modes, and why it will not open."""

import errno
import fcntl
import struct
from collections.abc import Iterator
from io import FileIO
from pathlib import Path
from typing import NamedTuple

from pidetect.camera import remedies
from pidetect.errors import CameraError

# From linux/videodev2.h. Each takes a struct of 32-bit words, whose size is in bits 16 to 29 of its number.
VIDIOC_REQBUFS = 0xC0145608
VIDIOC_ENUM_FMT = 0xC0405602
VIDIOC_ENUM_FRAMESIZES = 0xC02C564A
VIDIOC_ENUM_FRAMEINTERVALS = 0xC034564B
BUF_TYPE_VIDEO_CAPTURE = 1
MEMORY_MMAP = 1
FRMSIZE_TYPE_DISCRETE = 1

MOST_ENTRIES = 255
"""A UVC camera numbers its formats, sizes and rates with one byte."""
LISTING = "`ls /dev/v4l/by-id` lists the USB cameras"


class Mode(NamedTuple):
    fourcc: int
    size: tuple[int, int]
    fps: float
    """The highest rate at this format and size."""


def list_modes(device: str) -> list[Mode]:
    """Empty for a device that takes a range of sizes. Raises CameraError if it cannot capture."""
    try:
        with Path(device).open("r+b", buffering=0) as opened:
            # Asking for no buffers changes nothing, but fails if another program is capturing.
            _ioctl(opened, VIDIOC_REQBUFS, 0, BUF_TYPE_VIDEO_CAPTURE, MEMORY_MMAP)
            return list(_modes(opened))
    except FileNotFoundError:
        raise CameraError(f"{device} does not exist: plug the camera in; {LISTING}") from None
    except PermissionError:
        raise remedies.not_permitted(device) from None
    except OSError as error:
        if error.errno == errno.EBUSY:
            raise remedies.busy(device) from None
        raise CameraError(f"{device} is not a camera ({error.strerror}): {LISTING}") from None


def _modes(device: FileIO) -> Iterator[Mode]:
    for description in _enumerate(device, VIDIOC_ENUM_FMT, BUF_TYPE_VIDEO_CAPTURE):
        fourcc = description[11]  # After the index, the type, the flags and a name of 32 bytes.
        for _, _, kind, width, height, *_ in _enumerate(device, VIDIOC_ENUM_FRAMESIZES, fourcc):
            if kind == FRMSIZE_TYPE_DISCRETE and width and height:
                yield Mode(fourcc, (width, height), max(_rates(device, fourcc, width, height), default=0))


def _rates(device: FileIO, fourcc: int, width: int, height: int) -> Iterator[float]:
    for interval in _enumerate(device, VIDIOC_ENUM_FRAMEINTERVALS, fourcc, width, height):
        seconds, frames = interval[5:7]  # Of a range, this is the shortest.
        if seconds:
            yield frames / seconds


def _enumerate(device: FileIO, request: int, *words: int) -> Iterator[tuple[int, ...]]:
    """The driver's answers for index 0, 1, 2 and so on. It ends the list with an error."""
    for index in range(MOST_ENTRIES):
        try:
            yield _ioctl(device, request, index, *words)
        except OSError:
            return


def _ioctl(device: FileIO, request: int, *words: int) -> tuple[int, ...]:
    """`words` are the struct's first fields, and the rest are 0. Returns the struct as the driver left it."""
    size = request >> 16 & 0x3FFF
    buffer = bytearray(struct.pack(f"{len(words)}I", *words).ljust(size, b"\0"))
    fcntl.ioctl(device, request, buffer)
    return struct.unpack(f"{size // 4}I", buffer)
