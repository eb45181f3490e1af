"""Finds what moves as one rigid body between two frames.

A mask also holds shadows, ghosts, pieces of background and whatever else touches the object. None of
those moves with it, so comparing two frames separates them where the mask cannot.
The thresholds were tuned on generated clips of photographs other than the benchmark's.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from pidetect.arrays import Flags, Image, Mask, Points
from pidetect.recognition.features import Coordinates, OrbFeatures, describe_at, square_kernel
from pidetect.recognition.matching import Transform, match, residuals, transform_points

Rectangle: TypeAlias = tuple[int, int, int, int]
"""x, y, width, height."""

WORKING_SIDE = 160
"""Motion is measured with the object resized to about this many pixels across: "working pixels"."""
WORKING_FRAME_WIDTH = 400
"""The least width of the resized frame, in pixels, since a poor mask can be far larger than its object."""
MAX_WORKING_SCALE = 2.0
"""The most that a small object is enlarged."""
MIN_SHIFT = 3.5
"""Working pixels that a keypoint must move to count as moving."""
FIT_TOLERANCE = 2.0
"""RANSAC's reprojection threshold, in working pixels."""
MASK_MARGIN = 8
"""Working pixels by which the mask is dilated, since it can be smaller than its object."""
WINDOW_RADIUS = 3
"""The radius, in working pixels, of the windows in which the two frames are compared."""
CLOSING_RADIUS = 5
"""The radius, in working pixels, of the closing that joins the parts of a body."""
MAX_DISPLACEMENT = 0.25
"""How far an object may move between the frames, as a share of their width."""
MOTION_FEATURES = 400
"""ORB features taken from each frame."""
MIN_MATCHES = 10
"""Matches that must share a motion for it to be a body's."""
MAX_BODIES = 3
"""Motions fitted within one object's box."""
MAX_RESIDUAL = 0.15
"""Two windows agree if their difference has under this share of their variance, noise apart."""
NOISE_VARIANCE = 4.0
"""Sensor noise after blurring, in grey levels squared."""
BACKGROUND_POINTS = 100
"""Background keypoints that optical flow follows, to measure the camera's motion."""
MIN_BACKGROUND_POINTS = 12
"""With fewer inliers than this, the camera is taken to be still."""
PARALLAX_SHARE = 0.5
"""When the camera moves, parts of the background shift more than others, by up to this share."""
WHOLE_VIEW = 0.7
"""A box with this share of the frame's area is taken for background, seen by a camera that was knocked."""
SURROUNDINGS = (5, 10)
"""The inner and outer radius of the ring around a body, in working pixels."""
MIN_STILL_SURROUNDINGS = 0.6
"""The share of that ring which must be still for the body to be isolated."""
IDENTITY: Transform = np.eye(3)


@dataclass(frozen=True, slots=True, eq=False)
class MaskedFrame:
    grey: Image
    mask: Mask
    keypoints: Points
    """The foreground keypoints."""
    background: Points
    """The background keypoints."""


@dataclass(frozen=True, slots=True, eq=False)
class RigidBody:
    region: Mask
    """The size of the frame."""
    whole: bool
    """False if it may go on past the edge of the frame."""
    travel: float
    """How far it has moved, as a share of its size."""
    isolated: bool
    """Whether most of what surrounds it is still. Around a piece of foliage it is not."""


def find_rigid_bodies(now: MaskedFrame, before: MaskedFrame, box: Rectangle) -> Iterator[RigidBody]:
    """The rigid things in `box` that have moved since `before`, best matched first."""
    scale = max(WORKING_SIDE / math.sqrt(box[2] * box[3]), WORKING_FRAME_WIDTH / max(now.grey.shape))
    scale = min(scale, MAX_WORKING_SCALE)
    margin = round(MASK_MARGIN / scale)
    here = _grown(box, margin, now.grey.shape)
    nearby = _grown(box, max(box[2:]) * 3 // 4, now.grey.shape)
    search_area = _grown(box, round(MAX_DISPLACEMENT * max(now.grey.shape)), now.grey.shape)
    matches = match(_corners(now, here, scale), _corners(before, search_area, scale))
    ends, starts = (keypoints[:, :2] for keypoints in matches)
    if len(ends) < MIN_MATCHES:
        return
    camera_motion = _camera_motion(now, before, here)
    least = MIN_SHIFT / scale + PARALLAX_SHARE * residuals(ends, ends, camera_motion)
    moving = np.minimum(residuals(ends, starts, IDENTITY), residuals(ends, starts, camera_motion)) > least
    for motion, points in _motions(ends[moving], starts[moving], FIT_TOLERANCE / scale):
        for part in (here, nearby):  # A mask with gaps can give an object a box that is too small.
            pair = _FramePair(now.grey, before.grey, part, min(scale, 1), camera_motion)
            region = pair.moving_with(motion, points)
            if not _reaches_edge(region[_window(part)]):
                break
        if region.any():
            travel = float(np.median(residuals(points, points, motion))) / math.sqrt(cv2.countNonZero(region))
            yield RigidBody(region, _is_whole(region, motion, margin), travel, pair.is_still_around(region))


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


def _corners(frame: MaskedFrame, box: Rectangle, scale: float) -> OrbFeatures:
    region = np.zeros_like(frame.mask)
    region[_window(box)] = cv2.dilate(frame.mask[_window(box)], square_kernel(round(MASK_MARGIN / scale)))
    return describe_at(scale, frame.grey, region, frame.keypoints, MOTION_FEATURES)


def _camera_motion(now: MaskedFrame, before: MaskedFrame, box: Rectangle) -> Transform:
    """How the background itself has shifted, measured away from the object."""
    clear = now.background[~within(now.background, box)]
    if box[2] * box[3] > WHOLE_VIEW * now.grey.size:
        clear = np.vstack([now.background, now.keypoints])
    if len(clear) < MIN_BACKGROUND_POINTS:
        return IDENTITY
    ends = clear[:: math.ceil(len(clear) / BACKGROUND_POINTS)].astype(np.float32)
    starts, _, _ = cv2.calcOpticalFlowPyrLK(now.grey, before.grey, ends, ends.copy())
    camera_motion, inliers = cv2.estimateAffinePartial2D(ends, starts, ransacReprojThreshold=1, maxIters=100)
    if camera_motion is None or inliers.sum() < MIN_BACKGROUND_POINTS:
        return IDENTITY
    return np.vstack([camera_motion, IDENTITY[2]])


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
        motion = np.vstack([fit, IDENTITY[2]])
        yield motion, ends[inliers.ravel() > 0]
        others = residuals(ends, starts, motion) > 2 * tolerance
        ends, starts = ends[others], starts[others]


class _FramePair:
    """A part of the frame, to compare pixel by pixel with the same part of an earlier one."""

    def __init__(
        self, now: Image, before: Image, box: Rectangle, scale: float, camera_motion: Transform
    ) -> None:
        self._before, self._box, self._scale = before, box, scale
        self._now = self._prepared(now[_window(box)])
        self._still = self._agrees(IDENTITY) | self._agrees(camera_motion)

    def moving_with(self, motion: Transform, points: Coordinates) -> Mask:
        """The connected region, around the points, that `motion` explains and standing still does not."""
        follows = self._agrees(motion)
        evidence = (follows & ~self._still).view(np.uint8)
        solid = cv2.morphologyEx(evidence, cv2.MORPH_OPEN, square_kernel(1))
        joined = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, square_kernel(CLOSING_RADIUS))
        _, parts = cv2.connectedComponents(joined)
        x, y = (
            np.minimum((points - self._box[:2]) * self._scale, np.subtract(parts.shape[::-1], 1))
            .astype(int)
            .T
        )
        votes = np.bincount(parts[y, x], minlength=2)[1:]
        region = np.zeros_like(self._before)
        if votes.max() < MIN_MATCHES:
            return region
        # An untextured area agrees with any motion, so it counts if it lies within the textured parts.
        outline = cv2.convexHull(cv2.findNonZero((parts == votes.argmax() + 1).view(np.uint8)))
        inside = cv2.fillConvexPoly(np.zeros_like(evidence), outline, (255,))
        following = cv2.morphologyEx(follows.view(np.uint8), cv2.MORPH_CLOSE, square_kernel(WINDOW_RADIUS))
        inside[following == 0] = 0
        region[_window(self._box)] = cv2.resize(inside, self._box[2:], interpolation=cv2.INTER_NEAREST)
        return region

    def is_still_around(self, region: Mask) -> bool:
        small = cv2.resize(region[_window(self._box)], self._now.shape[::-1], interpolation=cv2.INTER_NEAREST)
        inner, outer = (cv2.dilate(small, square_kernel(radius)) for radius in SURROUNDINGS)
        ring = self._still[outer > inner]
        return bool(ring.sum() >= MIN_STILL_SURROUNDINGS * ring.size)

    def _agrees(self, motion: Transform) -> Flags:
        from_box = motion @ np.array([[1, 0, self._box[0]], [0, 1, self._box[1]], [0, 0, 1]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        then = self._prepared(cv2.warpAffine(self._before, from_box[:2], self._box[2:], flags=flags))
        allowed = MAX_RESIDUAL * (_variance(self._now) + _variance(then)) + NOISE_VARIANCE
        return _variance(self._now - then) < allowed

    def _prepared(self, grey: NDArray[np.integer | np.floating]) -> NDArray[np.float32]:
        small = cv2.resize(grey, None, fx=self._scale, fy=self._scale, interpolation=cv2.INTER_AREA)
        return cast(NDArray[np.float32], cv2.GaussianBlur(small.astype(np.float32), (5, 5), 1))


def _variance(picture: NDArray[np.float32]) -> NDArray[np.float32]:
    size = square_kernel(WINDOW_RADIUS).shape
    return cast(NDArray[np.float32], cv2.blur(picture * picture, size) - cv2.blur(picture, size) ** 2)


def _is_whole(region: Mask, motion: Transform, margin: int) -> bool:
    """Whether the region keeps clear of the frame's edge, both now and before."""
    x, y, width, height = cv2.boundingRect(region)
    now = np.array([(x, y), (x + width, y), (x + width, y + height), (x, y + height)], np.float32)
    corners = np.vstack([now, transform_points(now, motion)])
    return bool((corners >= margin).all() and (corners < np.subtract(region.shape[::-1], margin)).all())
