"""ORB descriptors at an object's keypoints, invariant to its scale and rotation."""

import math
from dataclasses import dataclass
from typing import TypeAlias, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from pidetect.arrays import Image, Mask, Points

Coordinates: TypeAlias = NDArray[np.float32]
"""Nx2, x then y."""
Outline: TypeAlias = tuple[tuple[int, int], ...]

LEVELS = {240: 200, 200: 130, 166: 95, 138: 75, 115: 75, 96: 75, 80: 75, 66: 75}
"""The image pyramid: the object's side in pixels, and how many features it gets at that size.

Fixed sizes make the descriptors independent of its size in the frame. The budgets were tuned on OpenCV's
`box.png` pair: the largest sizes have more, to match a part of the object that another camera sees alone.
"""
MAX_ENLARGEMENT = 2.2
"""A level that would enlarge the object by more than this factor is skipped: it would describe blur."""
CORNER_THRESHOLD = 10
"""FAST's threshold, in grey levels. Half of ORB's default, since resizing lowers contrast."""
KEYPOINT_REACH = 3
"""Pixels around a keypoint in which its corner is looked for, since resizing moves a corner a little."""
OUTLINE_MARGIN = 4
"""Pixels inside the outline in which corners are left out: those of any two rectangles are alike."""
PATCH_RADIUS = 16
"""Pixels of padding, which ORB's 31x31 patch needs around a corner."""


@dataclass(frozen=True, slots=True, eq=False)
class OrbFeatures:
    keypoints: NDArray[np.float32]
    """Nx3: x, y and the corner's direction in degrees."""
    descriptors: NDArray[np.uint8]
    """Nx32."""

    def __len__(self) -> int:
        return len(self.keypoints)

    @property
    def points(self) -> Coordinates:
        return self.keypoints[:, :2]

    @property
    def outline(self) -> Coordinates:
        return hull(self.points)


NO_FEATURES = OrbFeatures(np.empty((0, 3), np.float32), np.empty((0, 32), np.uint8))


def describe(grey: Image, region: Mask, keypoints: Points) -> OrbFeatures:
    """Describe the keypoints in `region` at every size. No pixel outside the region has any effect."""
    side = math.sqrt(cv2.countNonZero(region))
    levels = [
        describe_at(wanted / side, grey, region, keypoints, budget)
        for wanted, budget in LEVELS.items()
        if wanted <= side * MAX_ENLARGEMENT
    ] or [NO_FEATURES]
    return OrbFeatures(
        np.vstack([level.keypoints for level in levels]), np.vstack([level.descriptors for level in levels])
    )


def describe_at(scale: float, grey: Image, region: Mask, keypoints: Points, budget: int) -> OrbFeatures:
    """Describe the `budget` strongest of the keypoints, with the region enlarged by `scale`."""
    left, top, width, height = cv2.boundingRect(region)
    size = (round(width * scale), round(height * scale))
    if min(size) <= 2 * OUTLINE_MARGIN:
        return NO_FEATURES
    window = np.s_[top : top + height, left : left + width]
    picture, inside = _cut_out(grey[window], region[window], size)
    stretch = np.divide(size, (width, height))
    offset = (0.5 - np.array([left, top])) * stretch - 0.5 + PATCH_RADIUS
    near = mask_around(
        keypoints * stretch + offset + 0.5, inside.shape, round(KEYPOINT_REACH * max(scale, 1))
    )
    orb = cv2.ORB.create(budget, nlevels=1, edgeThreshold=PATCH_RADIUS, fastThreshold=CORNER_THRESHOLD)
    corners, descriptors = orb.detectAndCompute(picture, near & inside)
    if not corners:
        return NO_FEATURES
    found = np.array([(*corner.pt, corner.angle) for corner in corners], np.float32)
    found[:, :2] = (found[:, :2] - offset) / stretch
    # ORB goes over its budget where corners tie, as on a chessboard.
    return OrbFeatures(found[:budget], np.asarray(descriptors[:budget], np.uint8))


def _cut_out(grey: Image, region: Mask, size: tuple[int, int]) -> tuple[Image, Mask]:
    """The object, resized, on a background of its mean brightness; and a mask of its interior."""
    fill = round(cv2.mean(grey, region)[0])
    method = cv2.INTER_AREA if size[0] < grey.shape[1] else cv2.INTER_CUBIC
    picture = cv2.resize(np.where(region, grey, np.uint8(fill)), size, interpolation=method)
    inside = cv2.erode(np.pad(cv2.resize(region, size), PATCH_RADIUS), square_kernel(OUTLINE_MARGIN))
    return cast(Image, np.pad(picture, PATCH_RADIUS, constant_values=fill)), cast(Mask, inside)


def mask_around(points: NDArray[np.number], shape: tuple[int, ...], radius: int) -> Mask:
    """A mask that is set around each of the points that fall on it."""
    mask = np.zeros(shape, np.uint8)
    whole = points.astype(np.int32)
    x, y = whole[((whole >= 0) & (whole < shape[::-1])).all(axis=1)].T
    mask[y, x] = 255
    return cast(Mask, cv2.dilate(mask, square_kernel(radius)))


def square_kernel(radius: int) -> Mask:
    return np.ones((2 * radius + 1, 2 * radius + 1), np.uint8)


def hull(points: Coordinates) -> Coordinates:
    return cast(Coordinates, cv2.convexHull(np.ascontiguousarray(points)).reshape(-1, 2))
