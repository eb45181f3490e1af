"""Refuses, in a sentence, whatever is not a frame."""

import math

import numpy as np

from pidetect.arrays import Image
from pidetect.errors import FrameError
from pidetect.kernels.native import MAX_SIDE


def _checked_array(array: object, name: str) -> Image:
    if not isinstance(array, np.ndarray):
        raise FrameError(f"{name} must be a NumPy array, not {type(array).__name__}")
    if array.dtype != np.uint8:
        raise FrameError(f"{name} must have dtype uint8, not {array.dtype}")
    return array


def _checked_size(image: Image, name: str) -> Image:
    height, width = image.shape[:2]
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise FrameError(f"{name} has size {width}x{height}, but each side must be 1 to {MAX_SIDE} pixels")
    return image


def checked_frame(frame: object) -> Image:
    image = _checked_array(frame, "the frame")
    if image.ndim != 2 and image.shape[2:] != (3,):
        raise FrameError(f"the frame must have shape HxW (grey) or HxWx3 (BGR), not {image.shape}")
    return _checked_size(image, "the frame")


def checked_plane(plane: object, name: str) -> Image:
    image = _checked_array(plane, name)
    if image.ndim != 2:
        raise FrameError(f"{name} must have shape HxW, not {image.shape}")
    return _checked_size(image, name)


def checked_yuv420(y: object, u: object, v: object) -> tuple[Image, Image, Image]:
    """Half of an odd side may be rounded either way, for cameras and codecs differ."""
    luma = checked_plane(y, "the y plane")
    blue, red = checked_plane(u, "the u plane"), checked_plane(v, "the v plane")
    (height, width), (half_height, half_width) = luma.shape, blue.shape
    if red.shape != blue.shape or abs(2 * half_height - height) > 1 or abs(2 * half_width - width) > 1:
        raise FrameError(
            f"the u and v planes must be half the size of y, which has shape {luma.shape}, "
            f"not {blue.shape} and {red.shape}"
        )
    return luma, blue, red


def checked_time(time: float | None) -> float | None:
    if time is None:
        return None
    try:
        if math.isfinite(time):
            return float(time)
    except (TypeError, OverflowError):
        pass
    raise FrameError(f"time must be a finite number of seconds, not {time!r:.40}")
