import json
from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask as coco

from tests.support.pictures import masks


@given(masks())
def test_run_lengths_are_pycocotools(kernels, mask):
    counts = coco.encode(np.asfortranarray(mask // 255))["counts"]
    assert kernels.encode_runs(mask, 1, *mask.shape) == counts
    assert np.array_equal(kernels.decode_runs(counts, *mask.shape), mask)


@given(masks(), st.integers(0, 7))
def test_the_median_is_opencvs(kernels, mask, radius):
    assert np.array_equal(kernels.median(mask, radius), cv2.medianBlur(mask.copy(), 2 * radius + 1))


@given(
    st.sampled_from([1, 2, 4, 8]),
    st.integers(1, 70),
    st.integers(1, 9),
    st.integers(0, 7),
    st.integers(0, 99),
)
def test_enlarging_is_opencvs_bilinear_resize_with_a_threshold(kernels, cell, across, down, spare, seed):
    confidence = np.random.default_rng(seed).integers(0, 256, (down, across), np.uint8)
    shape = (down * cell + spare % cell, across * cell + spare % cell)
    smooth = cv2.resize(confidence.astype(np.float32), None, fx=cell, fy=cell)
    smooth = np.pad(smooth, (0, spare % cell), "edge")
    mask = kernels.enlarge(confidence, cell, *shape)
    assert mask[smooth > 129].all() and not mask[smooth < 127].any()
    assert (
        kernels.encode_runs(confidence, cell, *shape) == coco.encode(np.asfortranarray(mask // 255))["counts"]
    )


@pytest.mark.parametrize("shape", [(1, 8192), (8192, 1), (2100, 2100)])
def test_long_runs(kernels, shape):
    mask = np.full(shape, 255, np.uint8)
    mask[0, 0] = 0
    assert np.array_equal(kernels.decode_runs(kernels.encode_runs(mask, 1, *mask.shape), *shape), mask)


@pytest.mark.parametrize(
    "counts", [b"", b"5", b"7", b"61", b"O7", b"V", b"6 ", b"6\xff", b"oooooooooooo0", b"111M3", b"ooooo?"]
)
def test_counts_that_do_not_fill_the_size_are_refused(kernels, counts):
    with pytest.raises(ValueError, match="do not describe"):
        kernels.decode_runs(counts, 2, 3)


@pytest.mark.parametrize("size", [(0, 3), (-1, -6), (8193, 1), (10**30, 1)])
def test_sizes_past_the_limit_are_refused(kernels, size):
    with pytest.raises(ValueError, match="each side"):
        kernels.decode_runs(b"6", *size)


@pytest.mark.filterwarnings("ignore:__array__ implementation")  # within pycocotools
@given(st.text("0123456MNOPQo", max_size=8))
def test_whatever_is_decoded_agrees_with_pycocotools(kernels, text):
    mask = None
    with suppress(ValueError):
        mask = kernels.decode_runs(text.encode(), 2, 3)
    assert mask is None or np.array_equal(mask // 255, coco.decode({"size": [2, 3], "counts": text}))


@given(st.lists(st.tuples(st.integers(0, 8191), st.integers(0, 8191), st.booleans()), max_size=20))
def test_the_chosen_keypoints_are_written_as_json_does(kernels, rows):
    table = np.array(rows, np.int32).reshape(-1, 3)
    keypoints, chosen = table[:, :2].copy(), table[:, 2] > 0
    expected = json.dumps(keypoints[chosen].tolist(), separators=(",", ":"))
    assert kernels.keypoints_json(keypoints, chosen) == expected.encode()


def test_each_keypoint_needs_a_flag(kernels):
    with pytest.raises(ValueError, match="one flag for each"):
        kernels.keypoints_json(np.zeros((3, 2), np.int32), np.ones(2, np.bool_))
