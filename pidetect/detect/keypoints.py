"""FAST keypoints of a single picture."""

from numbers import Integral

from pidetect.arrays import Image, Points
from pidetect.detect.checks import checked_plane
from pidetect.errors import SettingsError
from pidetect.kernels import native


def fast(grey: Image, threshold: int = 20) -> Points:
    """The x and y of the FAST-9/16 corners, after suppression, in row order: exactly OpenCV's.

    >>> import numpy as np
    >>> grey = np.zeros((9, 12), np.uint8)
    >>> grey[4, 6] = 100
    >>> fast(grey, 20).tolist()
    [[6, 4]]
    """
    height, width = checked_plane(grey, "the grey picture").shape
    if not isinstance(threshold, (int, Integral)) or not 0 <= int(threshold) <= 255:
        raise SettingsError(f"threshold must be a whole number from 0 to 255, not {threshold!r}")
    return native.Fast(width, height).detect(grey, threshold)
