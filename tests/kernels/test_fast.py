import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.pictures import noise, patches, pictures

RING = [(0, -3), (1, -3), (2, -2), (3, -1), (3, 0), (3, 1), (2, 2), (1, 3)]
RING += [(-x, -y) for x, y in RING]


def opencv_fast(grey, threshold):
    found = cv2.FastFeatureDetector_create(threshold).detect(np.ascontiguousarray(grey))
    return [[int(value) for value in keypoint.pt] for keypoint in found]


def plain_fast(grey, threshold):
    """A corner's score is the highest threshold at which nine ring pixels in a row all differ one way."""
    ring = np.array([np.roll(grey, (-y, -x), (0, 1)).astype(int) - grey for x, y in RING])
    arcs = np.array([np.roll(ring, -start, 0)[:9] for start in range(16)])
    score = np.maximum(arcs.min(1), (-arcs).min(1)).max(0) - 1
    score = np.pad(np.where(score >= threshold, score, 0)[3:-3, 3:-3], 3)
    around = [np.roll(score, (y, x), (0, 1)) for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y]
    return np.argwhere(score > np.max(around, 0))[:, ::-1].tolist()


def our_fast(kernels, grey, threshold):
    return kernels.Fast(*grey.shape[::-1]).detect(grey, threshold).tolist()


@given(pictures(), st.integers(0, 127))
def test_corners_are_opencvs(kernels, grey, threshold):
    assert our_fast(kernels, grey, threshold) == opencv_fast(grey, threshold)


@pytest.mark.parametrize("threshold", [0, 1, 20, 128, 200, 254, 255])
def test_corners_follow_the_definition(kernels, threshold):
    grey = np.hstack([noise((24, 30)), (noise((24, 30), 1) > 220) * np.uint8(255), noise((24, 20), 2) & 1])
    assert our_fast(kernels, grey, threshold) == plain_fast(grey, threshold)


def test_every_width_around_a_vector(kernels):
    for width in range(1, 80):
        grey = noise((12, width), width)
        assert our_fast(kernels, grey, 10) == opencv_fast(grey, 10)


def test_a_finder_keeps_nothing_between_frames(kernels):
    finder = kernels.Fast(70, 20)
    for seed, side in enumerate([1, 30, 1, 4, 1, 9]):
        grey = patches((20, 70), side, seed) ^ noise((20, 70), seed) & 3
        assert finder.detect(grey, 15).tolist() == opencv_fast(grey, 15)


def test_a_frame_of_another_size_is_refused(kernels):
    with pytest.raises(ValueError, match="expected 70x20"):
        kernels.Fast(70, 20).detect(noise((21, 70)), 15)


@given(pictures(channels=(3,)))
def test_grey_is_opencvs(kernels, bgr):
    assert np.array_equal(kernels.to_grey(bgr), cv2.cvtColor(np.ascontiguousarray(bgr), cv2.COLOR_BGR2GRAY))
