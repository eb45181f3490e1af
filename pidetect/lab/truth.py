"""Reads a ground-truth mask, however it was saved."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from pidetect.arrays import Flags, Image
from pidetect.camera.folder import read_image

BACKGROUND, SHADOW, OUTSIDE, UNKNOWN, FOREGROUND = LABELS = (0, 50, 85, 170, 255)
"""CDnet's labels. A shadow counts as background; outside and unknown are not scored."""

LOSSY_SUFFIXES = frozenset({".jpeg", ".jpg", ".webp"})
LARGEST_OBJECT_NUMBER = SHADOW // 2
"""A mask with nothing brighter than this holds 0 for background, and 1, 2 and so on for objects."""
COLOURFUL = 64
"""A pixel whose channels differ by more than this has been painted as an object."""

_VALUES = np.arange(256)
_NEAREST_LABEL = np.array(LABELS, np.uint8)[np.abs(_VALUES[:, None] - LABELS).argmin(axis=1)]
_LABEL_OR_THRESHOLD = np.where(np.isin(_VALUES, LABELS), _VALUES, (_VALUES >= 128) * 255).astype(np.uint8)
_NONZERO = np.where(_VALUES, FOREGROUND, BACKGROUND).astype(np.uint8)


@dataclass(frozen=True, slots=True)
class Truth:
    """What each pixel is. One that is neither is not scored."""

    positive: Flags
    negative: Flags

    @classmethod
    def of(cls, labels: Image) -> "Truth":
        return cls(labels == FOREGROUND, labels <= SHADOW)


def read_labels(path: Path) -> Image:
    """The picture as CDnet's five labels."""
    grey = _as_grey(read_image(path, cv2.IMREAD_UNCHANGED))
    if path.suffix.lower() in LOSSY_SUFFIXES:
        table = _NEAREST_LABEL
    else:
        table = _NONZERO if grey.max() <= LARGEST_OBJECT_NUMBER else _LABEL_OR_THRESHOLD
    return np.asarray(cv2.LUT(grey, table), np.uint8)


def _as_grey(picture: Image) -> Image:
    if picture.dtype != np.uint8:
        picture = np.asarray(cv2.convertScaleAbs(picture, alpha=1 / 257 if picture.max() > 255 else 1))
    if picture.ndim == 2:
        return picture
    blue, green, red, *alpha = cv2.split(picture)
    if alpha and not alpha[0].all():  # Painted on a clear layer, in any colour.
        return np.asarray(cv2.LUT(alpha[0], _LABEL_OR_THRESHOLD), np.uint8)
    grey = cv2.max(cv2.max(blue, green), red)
    grey[grey - cv2.min(cv2.min(blue, green), red) > COLOURFUL] = FOREGROUND
    return np.asarray(grey, np.uint8)
