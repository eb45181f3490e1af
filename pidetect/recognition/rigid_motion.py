"""Finds what moves as one rigid body between two frames.

A mask also holds shadows, ghosts, scraps of background and whatever else touches the object. None of
those moves with it, so comparing two frames separates them where the mask cannot.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from pidetect.arrays import Flags, Image, Mask, Points
from pidetect.recognition.features import Coordinates, OrbFeatures, describe_at, square
from pidetect.recognition.matching import Transform, match, misfit, moved

Rectangle: TypeAlias = tuple[int, int, int, int]
"""x, y, width, height."""

WORKING_SIDE = 160
"""Motion is measured with the object resized to about this many pixels across."""
WORKING_FRAME_WIDTH = 400
"""But the frame is made no smaller than this, since a poor mask can be far larger than its object."""
MAX_WORKING_SCALE = 2.0
MIN_SHIFT = 3.5
"""In working pixels, as are the next four."""
FIT_TOLERANCE = 2.0
MASK_SLACK = 8
COMPARED_RADIUS = 3
BRIDGED_RADIUS = 5
MAX_STRIDE = 0.25
"""How far an object may move between the frames, as a share of their width."""
MOTION_FEATURES = 400
MIN_MATCHES = 10
MAX_BODIES = 3
MAX_RESIDUAL = 0.15
"""Two patches agree if their difference has under this share of their variance, noise apart."""
NOISE_VARIANCE = 4.0
SCENERY_POINTS = 100
MIN_SCENERY_POINTS = 12
SHAKE_DOUBT = 0.5
"""When the camera moves, parts of the scenery shift more than others, by up to this share."""
WHOLE_VIEW = 0.7
"""A box with this share of the frame is taken for the scenery, seen by a camera that has been knocked."""
SURROUNDINGS = (5, 10)
"""The ring around a body that is looked at, from and to so many working pixels away."""
MIN_STILL_SURROUNDINGS = 0.6
STILL: Transform = np.eye(3)


@dataclass(frozen=True, slots=True, eq=False)
class MaskedFrame:
    grey: Image
    mask: Mask
    keypoints: Points
    """The foreground ones."""
    scenery: Points
    """The background ones."""


@dataclass(frozen=True, slots=True, eq=False)
class Body:
    region: Mask
    """The size of the frame."""
    whole: bool
    """False if it may go on past the edge of the frame."""
    travel: float
    """How far it has moved, as a share of its size."""
    alone: bool
    """Whether most of what surrounds it stands still, as it does not around a piece of foliage."""


def find_bodies(now: MaskedFrame, before: MaskedFrame, box: Rectangle) -> Iterator[Body]:
    """The rigid things in `box` that have moved since `before`, best matched first."""
    scale = max(WORKING_SIDE / math.sqrt(box[2] * box[3]), WORKING_FRAME_WIDTH / max(now.grey.shape))
    scale = min(scale, MAX_WORKING_SCALE)
    slack = round(MASK_SLACK / scale)
    here = _grown(box, slack, now.grey.shape)
    nearby = _grown(box, max(box[2:]) * 3 // 4, now.grey.shape)
    reach = _grown(box, round(MAX_STRIDE * max(now.grey.shape)), now.grey.shape)
    matches = match(_corners(now, here, scale), _corners(before, reach, scale))
    ends, starts = (keypoints[:, :2] for keypoints in matches)
    if len(ends) < MIN_MATCHES:
        return
    shake = _shake(now, before, here)
    least = MIN_SHIFT / scale + SHAKE_DOUBT * misfit(ends, ends, shake)
    moving = np.minimum(misfit(ends, starts, STILL), misfit(ends, starts, shake)) > least
    for motion, points in _motions(ends[moving], starts[moving], FIT_TOLERANCE / scale):
        for part in (here, nearby):  # A mask with gaps can give an object a box that is too small.
            patch = _Patch(now.grey, before.grey, part, min(scale, 1), shake)
            region = patch.moving_with(motion, points)
            if not _reaches_edge(region[_window(part)]):
                break
        if region.any():
            travel = float(np.median(misfit(points, points, motion))) / math.sqrt(cv2.countNonZero(region))
            yield Body(region, _is_whole(region, motion, margin=slack), travel, patch.is_still_around(region))


def within(points: Points, box: Rectangle) -> Flags:
    offsets = points - box[:2]
    return cast(Flags, ((offsets >= 0) & (offsets < box[2:])).all(axis=1))


def _grown(box: Rectangle, by: int, shape: tuple[int, ...]) -> Rectangle:
    left, top = max(box[0] - by, 0), max(box[1] - by, 0)
    right, bottom = min(box[0] + box[2] + by, shape[1]), min(box[1] + box[3] + by, shape[0])
    return left, top, right - left, bottom - top


def _window(box: Rectangle) -> tuple[slice, slice]:
    return slice(box[1], box[1] + box[3]), slice(box[0], box[0] + box[2])


def _reaches_edge(mask: Mask) -> bool:
    return cv2.countNonZero(mask) > cv2.countNonZero(mask[1:-1, 1:-1])


def _corners(snapshot: MaskedFrame, box: Rectangle, scale: float) -> OrbFeatures:
    region = np.zeros_like(snapshot.mask)
    region[_window(box)] = cv2.dilate(snapshot.mask[_window(box)], square(round(MASK_SLACK / scale)))
    return describe_at(scale, snapshot.grey, region, snapshot.keypoints, MOTION_FEATURES)


def _shake(now: MaskedFrame, before: MaskedFrame, busy: Rectangle) -> Transform:
    """How the scenery itself has shifted, measured away from the object."""
    clear = now.scenery[~within(now.scenery, busy)]
    if busy[2] * busy[3] > WHOLE_VIEW * now.grey.size:
        clear = np.vstack([now.scenery, now.keypoints])
    if len(clear) < MIN_SCENERY_POINTS:
        return STILL
    ends = clear[:: math.ceil(len(clear) / SCENERY_POINTS)].astype(np.float32)
    starts, _, _ = cv2.calcOpticalFlowPyrLK(now.grey, before.grey, ends, ends.copy())
    shake, inliers = cv2.estimateAffinePartial2D(ends, starts, ransacReprojThreshold=1, maxIters=100)
    return STILL if shake is None or inliers.sum() < MIN_SCENERY_POINTS else np.vstack([shake, STILL[2]])


def _motions(
    ends: Coordinates, starts: Coordinates, tolerance: float
) -> Iterator[tuple[Transform, Coordinates]]:
    """Each motion that many of the matches share, from now to before, with where those matches are now."""
    for _ in range(MAX_BODIES):
        if len(ends) < MIN_MATCHES:
            return
        fit, inliers = cv2.estimateAffine2D(ends, starts, ransacReprojThreshold=tolerance, maxIters=500)
        if fit is None or inliers.sum() < MIN_MATCHES:
            return
        motion = np.vstack([fit, STILL[2]])
        yield motion, ends[inliers.ravel() > 0]
        others = misfit(ends, starts, motion) > 2 * tolerance
        ends, starts = ends[others], starts[others]


class _Patch:
    """A part of the frame, to compare pixel by pixel with the same part of an earlier one."""

    def __init__(self, now: Image, before: Image, box: Rectangle, scale: float, shake: Transform) -> None:
        self._before, self._box, self._scale = before, box, scale
        self._now = self._prepared(now[_window(box)])
        self._still = self._agrees(STILL) | self._agrees(shake)

    def moving_with(self, motion: Transform, points: Coordinates) -> Mask:
        """The connected region, around the points, that `motion` explains and standing still does not."""
        follows = self._agrees(motion)
        proven = (follows & ~self._still).view(np.uint8)
        solid = cv2.morphologyEx(proven, cv2.MORPH_OPEN, square(1))
        _, parts = cv2.connectedComponents(cv2.morphologyEx(solid, cv2.MORPH_CLOSE, square(BRIDGED_RADIUS)))
        x, y = (
            np.minimum((points - self._box[:2]) * self._scale, np.subtract(parts.shape[::-1], 1))
            .astype(int)
            .T
        )
        votes = np.bincount(parts[y, x], minlength=2)[1:]
        region = np.zeros_like(self._before)
        if votes.max() < MIN_MATCHES:
            return region
        # A plain stretch of the object proves nothing either way, so it counts if proven parts surround it.
        outline = cv2.convexHull(cv2.findNonZero((parts == votes.argmax() + 1).view(np.uint8)))
        inside = cv2.fillConvexPoly(np.zeros_like(proven), outline, (255,))
        inside[cv2.morphologyEx(follows.view(np.uint8), cv2.MORPH_CLOSE, square(COMPARED_RADIUS)) == 0] = 0
        region[_window(self._box)] = cv2.resize(inside, self._box[2:], interpolation=cv2.INTER_NEAREST)
        return region

    def is_still_around(self, region: Mask) -> bool:
        small = cv2.resize(region[_window(self._box)], self._now.shape[::-1], interpolation=cv2.INTER_NEAREST)
        inner, outer = (cv2.dilate(small, square(radius)) for radius in SURROUNDINGS)
        ring = self._still[outer > inner]
        return bool(ring.sum() >= MIN_STILL_SURROUNDINGS * ring.size)

    def _agrees(self, motion: Transform) -> Flags:
        from_patch = motion @ np.array([[1, 0, self._box[0]], [0, 1, self._box[1]], [0, 0, 1]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        then = self._prepared(cv2.warpAffine(self._before, from_patch[:2], self._box[2:], flags=flags))
        allowed = MAX_RESIDUAL * (_variance(self._now) + _variance(then)) + NOISE_VARIANCE
        return _variance(self._now - then) < allowed

    def _prepared(self, grey: NDArray[np.integer | np.floating]) -> NDArray[np.float32]:
        small = cv2.resize(grey, None, fx=self._scale, fy=self._scale, interpolation=cv2.INTER_AREA)
        return cast(NDArray[np.float32], cv2.GaussianBlur(small.astype(np.float32), (5, 5), 1))


def _variance(picture: NDArray[np.float32]) -> NDArray[np.float32]:
    size = square(COMPARED_RADIUS).shape
    return cast(NDArray[np.float32], cv2.blur(picture * picture, size) - cv2.blur(picture, size) ** 2)


def _is_whole(region: Mask, motion: Transform, margin: int) -> bool:
    """Whether the region keeps clear of the frame's edge, both now and before."""
    x, y, width, height = cv2.boundingRect(region)
    now = np.array([(x, y), (x + width, y), (x + width, y + height), (x, y + height)], np.float32)
    corners = np.vstack([now, moved(now, motion)])
    return bool((corners >= margin).all() and (corners < np.subtract(region.shape[::-1], margin)).all())
