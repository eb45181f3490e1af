"""Gives frames the size and the flips that the settings ask for."""

from typing import cast

from pidetect.arrays import Image
from pidetect.settings.camera import SMALLEST_SIDE, CameraSettings


def wanted_size(settings: CameraSettings, native: tuple[int, int], default_width: int) -> tuple[int, int]:
    """Width and height. A side that the settings leave out keeps the native shape, and is even."""
    shape = native[0] / native[1]
    if settings.height is not None:
        return settings.width or _even_side(settings.height * shape), settings.height
    width = settings.width or default_width
    return native if width == native[0] else (width, _even_side(width / shape))


def flipped(image: Image, settings: CameraSettings) -> Image:
    if not (settings.hflip or settings.vflip):
        return image
    return image[:: -1 if settings.vflip else 1, :: -1 if settings.hflip else 1].copy()


def shaped(image: Image, settings: CameraSettings, widest: int | None = None) -> Image:
    """`widest` limits the width where the settings give no size."""
    import cv2

    height, width = image.shape[:2]
    size = wanted_size(settings, (width, height), min(width, widest or width))
    if size != (width, height):
        image = cast(Image, cv2.resize(image, size, interpolation=cv2.INTER_AREA))
    return flipped(image, settings)


def _even_side(length: float) -> int:
    return max(2 * round(length / 2), SMALLEST_SIDE)
