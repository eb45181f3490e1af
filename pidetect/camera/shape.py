"""Gives frames the size and the orientation that the settings ask for."""

from typing import NamedTuple, Self, cast

from pidetect.frame import Planes
from pidetect.settings.camera import SMALLEST_SIDE, CameraSettings


class Orientation(NamedTuple):
    """Any rotation and mirroring, as flips of the source's picture followed by a transposition."""

    hflip: bool
    vflip: bool
    transpose: bool

    @classmethod
    def of(cls, settings: CameraSettings) -> Self:
        transpose = settings.rotate in (90, 270)
        hflip, vflip = (settings.vflip, settings.hflip) if transpose else (settings.hflip, settings.vflip)
        return cls(hflip ^ (settings.rotate in (180, 270)), vflip ^ (settings.rotate in (90, 180)), transpose)


UPRIGHT = Orientation(hflip=False, vflip=False, transpose=False)


def wanted_size(settings: CameraSettings, native: tuple[int, int], default_width: int) -> tuple[int, int]:
    """Width and height before rotation. A side that the settings omit keeps the aspect ratio, and is even."""
    width, height = settings.width, settings.height
    if Orientation.of(settings).transpose:
        width, height = height, width
    aspect = native[0] / native[1]
    if height is not None:
        return width or _even_side(height * aspect), height
    width = width or default_width
    return native if width == native[0] else (width, _even_side(width / aspect))


def oriented(planes: Planes, orientation: Orientation) -> Planes:
    if orientation == UPRIGHT:
        return planes
    import cv2

    hflip, vflip, transpose = orientation
    turned: list[cv2.typing.MatLike] = list(planes)
    if hflip or vflip:
        turned = [cv2.flip(plane, -1 if hflip and vflip else int(hflip)) for plane in turned]
    if transpose:
        turned = [cv2.transpose(plane) for plane in turned]
    return cast(Planes, tuple(turned))


def shaped(planes: Planes, settings: CameraSettings) -> Planes:
    """The planes themselves, if the settings change nothing."""
    native = (planes[0].shape[1], planes[0].shape[0])
    width, height = wanted_size(settings, native, native[0])
    if (width, height) != native:
        import cv2

        half = ((width + 1) // 2, (height + 1) // 2)
        sized = zip(planes, [(width, height), half, half], strict=False)
        planes = cast(Planes, tuple(cv2.resize(*each, interpolation=cv2.INTER_AREA) for each in sized))
    return oriented(planes, Orientation.of(settings))


def _even_side(length: float) -> int:
    return max(2 * round(length / 2), SMALLEST_SIDE)
