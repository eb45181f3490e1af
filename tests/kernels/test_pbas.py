from functools import cache
from itertools import pairwise

import cv2
import numpy as np
import pytest

from pidetect.settings.detector import PbasSettings
from tests.support.pictures import noise, overlap, patches
from tests.support.plain_pbas import PaperPbas, RoundedPbas

FROZEN = range(40, 45)
PAPER = PbasSettings()
OTHERS = [
    PbasSettings(samples=12, min_matches=3, r_lower=12, r_scale=4, t_dec=1.5, t_inc=2.5, median_radius=1),
    PbasSettings(samples=128, min_matches=1, r_step=0.2, r_scale=1, t_lower=5, t_upper=9, alpha=0),
]


def apply(model, planes, learning=True, cuts=()):
    mask = np.empty(planes[0].shape[:2], np.uint8)
    edges = [0, *cuts, len(mask)]
    bands = list(pairwise(edges))[::-1]
    for band in bands:
        model.segment(planes, learning, *band)
    for band in bands:
        model.finish(mask, learning, *band)
    if learning:
        model.advance()
    return mask


def median(foreground, radius=4):
    return cv2.medianBlur(foreground * np.uint8(255), 2 * radius + 1)


def knife_edge(shape):
    """So noisy that about half the pixels are foreground, where any slip shows through the median."""
    random, scene = np.random.default_rng(1), patches(shape, 7) // 2 + 64
    for index in range(70):
        spread = (4 + index * (0.8 if len(shape) == 2 else 0.3)) * (1 if index % 30 < 25 else 0.2)
        yield (scene + random.normal(index / 2, spread, shape)).clip(0, 255).astype(np.uint8)


@cache
def rounded_masks(shape, given):
    clip = [np.moveaxis(np.atleast_3d(frame), 2, 0) for frame in knife_edge(shape)]
    models = [RoundedPbas(value, channel, given) for channel, value in enumerate(clip[0])]
    return [
        median(
            np.any([m.apply(value, index not in FROZEN) for m, value in zip(models, frame, strict=True)], 0),
            given.median_radius,
        )
        for index, frame in enumerate(clip)
    ]


@pytest.mark.parametrize(
    ("shape", "given"),
    [(shape, PAPER) for shape in [(16, 70), (14, 33, 3), (12, 32), (1, 9), (9, 1, 3)]]
    + [((16, 70), given) for given in OTHERS],
)
@pytest.mark.parametrize("bands", [1, 3])
def test_every_pixel_is_as_numpy_has_it(kernels, shape, given, bands):
    clip, expected = list(knife_edge(shape)), rounded_masks(shape, given)
    model, cuts = kernels.Pbas((clip[0],), given), [shape[0] * i // bands for i in range(1, bands)]
    masks = [apply(model, (frame,), index not in FROZEN, cuts) for index, frame in enumerate(clip)]
    assert np.array_equal(masks, expected)
    assert sum(0 < mask.mean() < 255 for mask in masks) >= (15 if min(shape[:2]) > 1 else 1)


@cache
def pond_and_visitor():
    """On the left, water that grows rough. On the right, a visitor walks in and then stands."""
    random, scene, clip = np.random.default_rng(2), cv2.blur(patches((40, 96), 6) // 3, (3, 3)) + 40, []
    for index in range(160):
        frame = scene + random.normal(0, 2, scene.shape)
        frame[:, :32] += random.normal(0, min(index / 5, 14), (40, 32))
        if index >= 90:
            frame[8:32, max(186 - index, 56) :][:, :24] = 220
        clip.append(frame.clip(0, 255).astype(np.uint8))
    paper = PaperPbas(clip[0])
    return clip, np.array([median(paper.apply(frame)) for frame in clip])


def test_rounding_and_shared_draws_keep_to_the_paper(kernels):
    clip, expected = pond_and_visitor()
    model = kernels.Pbas((clip[0],), PAPER)
    masks = np.array([apply(model, (frame,)) for frame in clip])
    assert overlap(masks, expected) > 0.95
    assert not masks[100:, :, :32].any()
    assert masks[-1, 12:28, 60:76].all()


@pytest.mark.parametrize(
    ("shape", "half"), [((20, 70), (10, 35)), ((21, 67), (11, 34)), ((21, 67), (10, 33))]
)
def test_yuv_is_seen_as_its_bgr(kernels, shape, half):
    def converted(y, u, v):
        rows, columns = (
            np.minimum(np.arange(side) // 2, last - 1) for side, last in zip(shape, half, strict=True)
        )
        u, v = (plane[rows][:, columns] - 128.0 for plane in (u, v))
        bgr = np.dstack([y + u * 113 / 64, y - u * 22 / 64 - v * 46 / 64, y + v * 90 / 64])
        return np.floor(bgr + 0.5).clip(0, 255).astype(np.uint8)

    clip = [(y, noise(half, 1), noise(half, 2)) for y in knife_edge(shape)]
    ours, theirs = kernels.Pbas(clip[0], PAPER), kernels.Pbas((converted(*clip[0]),), PAPER)
    masks = [apply(ours, planes) for planes in clip]
    assert np.array_equal(masks, [apply(theirs, (converted(*planes),)) for planes in clip])
    assert np.any(masks)
