"""A folder of pictures, read as a recording."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from pidetect.arrays import Image
from pidetect.camera.base import LazyFrame, Recording
from pidetect.camera.shape import shaped
from pidetect.errors import CameraError
from pidetect.frame import Planes
from pidetect.settings.camera import RECORDING_FPS, CameraSettings

FRAME_FOLDERS = ("input", "frames")
"""Where a labelled video keeps its frames. The pictures beside these are its region of interest."""
JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"
"""The SOI and EOI markers."""
PNG_START, PNG_END = b"\x89PNG", b"IEND"
"""The signature, and the name of the last chunk."""
IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
LOG_LEVEL_SILENT = 0
"""OpenCV's `cv::utils::logging::LOG_LEVEL_SILENT`."""

# OpenCV's warnings about a damaged picture name no file. The function moved after OpenCV 4.10.
getattr(cv2.utils, "logging", cv2).setLogLevel(LOG_LEVEL_SILENT)


def natural_images(folder: Path) -> list[Path]:
    """The folder's pictures as a person would order them: 2 before 10, in any letter case."""
    try:
        images = [path for path in folder.iterdir() if _is_image(path)]
    except OSError as error:
        raise CameraError(f"cannot read the folder {folder}: {error.strerror}") from error
    return sorted(images, key=_natural_key)


def read_image(path: Path, flags: int = cv2.IMREAD_COLOR) -> Image:
    """Decode one picture, or say which file is broken."""
    try:
        encoded = path.read_bytes()
    except OSError as error:
        raise CameraError(f"cannot read {path}: {error.strerror}") from error
    image = None
    if not _is_truncated(encoded):
        with suppress(cv2.error):  # An empty file, or a header that claims a size past OpenCV's limit.
            image = cv2.imdecode(np.frombuffer(encoded, np.uint8), flags)
    if image is None:
        raise CameraError(f"cannot read {path}: it is damaged, or is not a picture")
    return cast(Image, image)


class ImageFolder(Recording):
    def __init__(self, folder: Path, settings: CameraSettings) -> None:
        inner = (folder / name for name in FRAME_FOLDERS)
        folder = next((each for each in inner if each.is_dir() and natural_images(each)), folder)
        self._paths = natural_images(folder)
        if not self._paths:
            raise CameraError(f"{folder} holds no pictures ({', '.join(sorted(IMAGE_SUFFIXES))})")
        self._settings = settings
        self._height, self._width = read_image(self._paths[0]).shape[:2]
        self.fps = settings.fps or RECORDING_FPS
        self.length = len(self._paths)
        self.description = str(folder)

    def lazy_frames(self) -> Iterator[LazyFrame]:
        for index, path in enumerate(self._paths):
            yield index / self.fps, partial(self._load, path)

    def _load(self, path: Path) -> Planes:
        image = read_image(path)
        height, width = image.shape[:2]
        if (width, height) != (self._width, self._height):
            raise CameraError(
                f"{path} is {width}x{height}, but {self._paths[0].name} is {self._width}x{self._height}"
            )
        return shaped((image,), self._settings)


def _is_truncated(encoded: bytes) -> bool:
    """OpenCV 4.6 pads a truncated JPEG silently, and libpng prints an error that names no file."""
    if encoded.startswith(PNG_START):
        return encoded.rfind(PNG_END) < 0
    if not encoded.startswith(JPEG_START):
        return False
    # Skip the application segments, where a thumbnail has an end marker of its own.
    position = len(JPEG_START)
    while b"\xff\xe0" <= encoded[position : position + 2] <= b"\xff\xef":
        position += 2 + int.from_bytes(encoded[position + 2 : position + 4])
    return encoded.rfind(JPEG_END) < position


def _is_image(path: Path) -> bool:
    # macOS leaves a hidden "._name.jpg" beside each picture that it copies to a card.
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".") and not path.is_dir()


def _natural_key(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)], path.name
