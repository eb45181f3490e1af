"""Descriptors and the geometric check, on pictures that are cut out perfectly."""

from itertools import combinations

import cv2
import numpy as np
import pytest

from pidetect.detect.keypoints import fast
from pidetect.mqtt.views import MAX_FEATURES
from pidetect.recognition.features import KEYPOINT_REACH, LEVELS, describe
from pidetect.recognition.matching import align, residuals
from tests.support.photographs import SQUARE, Clip, Mover, features_of, pattern, views_of
from tests.support.stage import OPENCV_DATA, photograph

FRAME = (640, 480)

needs_photographs = pytest.mark.skipif(
    not OPENCV_DATA.is_dir(), reason="Debian's opencv-doc is not installed"
)


def pose(mover, background=None):
    """The picture of a mover half way along, and its region."""
    bgr = np.zeros((*FRAME[::-1], 3), np.uint8) if background is None else background.copy()
    mover.paint(bgr, 0.5)
    corners = mover.corners(0.5, FRAME).astype(np.int32)
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), cv2.fillConvexPoly(
        np.zeros(FRAME[::-1], np.uint8), corners, 255
    )


@pytest.mark.parametrize(
    ("scale", "degrees", "tilt"), [(0.6, 0, 0), (1.6, 45, 0), (1, 180, 0.3), (0.6, 250, 0.2)]
)
def test_the_alignment_is_the_true_one(scale, degrees, tilt):
    picture = pattern(1)
    mover = Mover(picture, 0.35 * scale, degrees=degrees, tilt=tilt)
    grey, region = pose(mover)
    grey = cv2.convertScaleAbs(grey, alpha=0.6, beta=20)
    alignment = align(features_of(picture), describe(grey, region, fast(grey, 20)))
    corners = np.float32((SQUARE + 0.5) * picture.shape[1::-1])
    assert residuals(corners, mover.corners(0.5, FRAME), alignment.transform).max() < 3 + 70 * tilt * scale


def test_different_pictures_do_not_align():
    features = [features_of(pattern(seed)) for seed in range(12)]
    assert not any(align(*pair) for pair in combinations(features, 2))


def test_a_shared_logo_is_not_enough():
    one, other = pattern(1), pattern(2)
    one[20:90, 20:100] = other[20:90, 20:100]
    assert align(features_of(one), features_of(other)) is None


def test_a_shared_frame_is_not_enough():
    border = lambda seed: cv2.copyMakeBorder(pattern(seed), *[14] * 4, cv2.BORDER_CONSTANT, value=(255,) * 3)  # noqa: E731
    assert not any(align(features_of(border(seed)), features_of(border(seed + 1))) for seed in range(6))


@needs_photographs
def test_real_pairs_align_with_each_other_only():
    names = ["box.png", "box_in_scene.png", "graf1.png", "graf3.png"]
    features = {name: features_of(cv2.imread(str(OPENCV_DATA / name))) for name in names}
    found = [pair for pair in combinations(names, 2) if align(*(features[name] for name in pair))]
    assert found == [("box.png", "box_in_scene.png"), ("graf1.png", "graf3.png")]


@needs_photographs
def test_a_real_pair_that_passes_two_cameras_is_linked_whichever_comes_first(gallery):
    linked = 0
    for place in ("building", "street", "lawn"):
        background = cv2.resize(photograph(place), FRAME, interpolation=cv2.INTER_AREA)
        movers = [
            Mover(cv2.imread(str(OPENCV_DATA / name)), 0.55) for name in ("box.png", "box_in_scene.png")
        ]
        views = [views_of(Clip(background, [mover]))[0] for mover in movers]
        outcomes = set()
        for order in (views, views[::-1]):
            outcomes.add(len({gallery.add(view) for view in order}) == 1)
            gallery.forget("camera")
        assert len(outcomes) == 1
        linked += outcomes.pop()
    assert linked >= 2


def test_the_background_has_no_effect_on_descriptors():
    grey, region = pose(Mover(pattern(1), degrees=30))
    keypoints = fast(grey, 20)
    busy = np.where(region, grey, pattern(2, FRAME)[..., 0])
    plain, other = describe(grey, region, keypoints), describe(busy, region, keypoints)
    assert len(plain) > 500
    np.testing.assert_array_equal(plain.descriptors, other.descriptors)


def test_only_the_given_keypoints_are_described():
    grey, region = pose(Mover(pattern(1)))
    keypoints = fast(grey, 20)
    keypoints = keypoints[keypoints[:, 0] < 300]
    points = describe(grey, region, keypoints).points
    coarsest = min(LEVELS) / np.sqrt(np.count_nonzero(region))
    assert len(points) > 100
    assert points[:, 0].max() < 300 + (KEYPOINT_REACH + 1) / coarsest


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (20, 20), (900, 3), (400, 400)])
def test_any_shape_gives_no_more_features_than_a_message_holds(size):
    chessboard = (np.indices(size) // 9 % 3 == 0).all(axis=0).astype(np.uint8) * 255
    features = describe(chessboard, np.full_like(chessboard, 255), np.argwhere(chessboard)[:, ::-1])
    assert len(features) == len(features.descriptors) <= MAX_FEATURES == sum(LEVELS.values())
