"""Whether two sets of features show the same surface: OpenCV's matcher, then geometric verification.

The thresholds were tuned on photographs other than the benchmark's, unless they say otherwise.
"""

import math
from dataclasses import dataclass
from typing import TypeAlias, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from pidetect.arrays import Flags
from pidetect.recognition.features import Coordinates, OrbFeatures, hull

Transform: TypeAlias = NDArray[np.float64]
"""3x3, acting on x, y, 1."""

MAX_DISTANCE = 70
"""The greatest Hamming distance of a match, of 256 bits."""
ROTATION_TOLERANCE = 25
"""Degrees by which a match's change of orientation may differ from the object's rotation."""
ROTATION_BINS = np.arange(0, 360, 10, dtype=np.float32)
"""The rotations, in degrees, that the matches vote among."""
ROUGH_TOLERANCE = 0.12
"""RANSAC's reprojection threshold for the similarity, as a share of the object's size."""
FINE_TOLERANCE = 0.03
"""The same for the homography."""
MIN_INLIERS = 10
"""Matches that the homography must explain, besides those expected by chance."""
CHANCE_SHARE = 0.05
"""The share of all matches that a homography can explain by chance."""
MIN_PLACES = 12
"""Separate places at which inliers must lie, so that one corner at eight sizes counts once."""
PLACE_SIZE = 0.05
"""The radius of a place, as a share of the size of what the views have in common."""
MIN_SPREAD = 0.2
"""The share of that common area which inliers must span, so that a shared logo is not enough.

Tuned on OpenCV's real pairs."""
MAX_ANISOTROPY = 2.5
"""The greatest ratio of the two axes' scales, which a surface tilted by 66 degrees has."""
MAX_ZOOM = 8
"""The greatest ratio of sizes between two views."""


@dataclass(frozen=True, slots=True, eq=False)
class Alignment:
    transform: Transform
    """Affine, from the first view to the second."""
    places: int
    """At how many separate places the views match."""


def match(first: OrbFeatures, second: OrbFeatures) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The keypoints of each that are one another's nearest in appearance, row for row."""
    matcher = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True)
    matches = matcher.match(first.descriptors, second.descriptors) if len(first) and len(second) else ()
    close = [each for each in matches if each.distance <= MAX_DISTANCE]
    return first.keypoints[[m.queryIdx for m in close]], second.keypoints[[m.trainIdx for m in close]]


def align(first: OrbFeatures, second: OrbFeatures) -> Alignment | None:
    """How the first view lies on the second, or None unless they surely show the same thing."""
    source, target = match(first, second)
    if len(source) < MIN_PLACES:
        return None
    if alignment := _verified(first, second, source, target):
        return alignment
    # Errors are measured in the second view, so the fit works best when that has the lower resolution.
    back = _verified(second, first, target, source)
    return back and Alignment(np.linalg.inv(back.transform).astype(np.float64), back.places)


def _verified(
    first: OrbFeatures, second: OrbFeatures, source: NDArray[np.float32], target: NDArray[np.float32]
) -> Alignment | None:
    """The geometric check of the matches, from `source` in the first view to `target` in the second."""
    size = min(equivalent_side(second.outline), equivalent_side(hull(target[:, :2])))
    inliers = _inliers(source, target, size)
    if inliers is None:
        return None
    source, target = source[inliers, :2], target[inliers, :2]
    transform = fit_affine(source, target)
    if not _plausible(transform):
        return None
    common = intersection_area(transform_points(first.outline, transform), second.outline)
    if common <= 0 or cv2.contourArea(hull(target)) < MIN_SPREAD * common:
        return None
    places = _count_places(target, PLACE_SIZE * math.sqrt(common))
    return Alignment(transform, places) if places >= MIN_PLACES else None


def _inliers(source: NDArray[np.float32], target: NDArray[np.float32], size: float) -> Flags | None:
    """The matches that one homography explains.

    RANSAC needs far fewer draws for a similarity than for a homography, so a loose similarity goes first.
    """
    rotations = target[:, 2] - source[:, 2]
    votes = _angle_between(ROTATION_BINS[:, None], rotations) < ROTATION_TOLERANCE
    alike = votes[votes.sum(axis=1).argmax()]
    start, end = np.ascontiguousarray(source[:, :2]), np.ascontiguousarray(target[:, :2])
    if alike.sum() < MIN_PLACES:
        return None
    similarity, fitting = cv2.estimateAffinePartial2D(
        start[alike], end[alike], ransacReprojThreshold=ROUGH_TOLERANCE * size, maxIters=500, refineIters=0
    )
    if similarity is None or fitting.sum() < MIN_PLACES:
        return None
    rotation = math.degrees(math.atan2(similarity[1, 0], similarity[0, 0]))
    alike = _angle_between(rotations, np.float32(rotation)) < 1.5 * ROTATION_TOLERANCE
    rough = alike & (residuals(start, end, np.vstack([similarity, (0, 0, 1)])) < ROUGH_TOLERANCE * size)
    if rough.sum() < MIN_PLACES:
        return None
    homography, _ = cv2.findHomography(
        start[rough], end[rough], cv2.RANSAC, FINE_TOLERANCE * size, maxIters=100
    )
    if homography is None:
        return None
    inliers = alike & (residuals(start, end, homography.astype(np.float64)) < FINE_TOLERANCE * size)
    return inliers if inliers.sum() >= MIN_INLIERS + CHANCE_SHARE * len(source) else None


def _angle_between(
    first: NDArray[np.float32], second: NDArray[np.float32] | np.float32
) -> NDArray[np.float32]:
    return cast(NDArray[np.float32], np.abs((first - second + 180) % 360 - 180))


def _plausible(transform: Transform) -> bool:
    """Whether a camera could see that: no mirror image, and no extreme foreshortening or zoom."""
    most, least = np.linalg.svd(transform[:2, :2], compute_uv=False)
    within = least > 1 / MAX_ZOOM and most < min(MAX_ZOOM, MAX_ANISOTROPY * least)
    return bool(within and np.linalg.det(transform) > 0)


def _count_places(points: Coordinates, size: float) -> int:
    """How many of the points are further than `size` from all earlier ones."""
    x, y = points.T
    near = (x[:, None] - x) ** 2 + (y[:, None] - y) ** 2 < size**2
    return int((near.argmax(axis=1) == np.arange(len(points))).sum())


def fit_affine(source: Coordinates, target: Coordinates) -> Transform:
    rows = np.linalg.lstsq(np.column_stack([source, np.ones(len(source))]), target, rcond=None)[0].T
    return np.vstack([rows, (0, 0, 1)])


def transform_points(points: Coordinates, transform: Transform) -> Coordinates:
    return cast(Coordinates, cv2.perspectiveTransform(np.ascontiguousarray(points[None]), transform)[0])


def residuals(source: Coordinates, target: Coordinates, transform: Transform) -> NDArray[np.float32]:
    return cast(NDArray[np.float32], np.linalg.norm(transform_points(source, transform) - target, axis=1))


def equivalent_side(polygon: Coordinates) -> float:
    """The side of a square of the same area."""
    return math.sqrt(cv2.contourArea(polygon))


def intersection_area(first: Coordinates, second: Coordinates) -> float:
    """The area that two convex polygons have in common."""
    return float(cv2.intersectConvexConvex(first, second)[0])
