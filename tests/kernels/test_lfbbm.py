"""LFBBM+ and LFBBM against plain readings of the paper."""

from collections import defaultdict
from itertools import product

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

ROOMY = 2048
WITHOUT_NEIGHBOURS = {"min_neighbours": 0, "fill_neighbours": 9}

# Each event's positions, and its counter.
TABLE_I = {
    (16, 19, 22): 1, (10, 16, 20, 23): 2, (20,): 1, (10, 23): 1, (11,): 11, (19, 23): 29,
    (16, 18, 20, 23): 1, (20, 22): 5, (11, 22): 3, (18, 23): 2, (20, 22, 26): 1, (12, 23, 25): 1,
    (11, 16, 23, 32): 1, (23,): 11, (11, 16, 23): 6, (11, 23, 48): 2, (19, 22, 32): 1,
}  # fmt: skip


def points(pairs):
    return np.array(list(pairs), np.int32).reshape(-1, 2)


class PlainLfbbmPlus:
    def __init__(self, block, min_count, min_neighbours, fill_neighbours, max_age=np.inf, zone=1):
        self.block, self.min_count, self.max_age, self.zone = block, min_count, max_age, zone
        self.min_neighbours, self.fill_neighbours = min_neighbours, fill_neighbours
        self.events, self.now = {}, 0

    def block_of(self, point):
        return point[0] // self.block, point[1] // self.block

    def events_of(self, keypoints):
        blocks = defaultdict(frozenset)
        for point in keypoints:
            blocks[self.block_of(point)] |= {point}
        return blocks

    def learn(self, keypoints):
        self.now += 1
        self.events = {
            event: seen for event, seen in self.events.items() if self.now - seen[1] <= self.max_age
        }
        for event in self.events_of(keypoints).values():
            self.events[event] = self.events.get(event, (0,))[0] + 1, self.now

    def dominant(self):
        return [event for event, (count, _) in self.events.items() if count >= self.min_count]

    def classify(self, keypoints):
        background = grown(set().union(*self.dominant()), self.zone // 2)
        return [point not in background for point in keypoints]

    def apply(self, keypoints, learning):
        if learning:
            self.learn(keypoints)
        flags = self.classify(keypoints)
        active = {self.block_of(point) for point, flag in zip(keypoints, flags, strict=True) if flag}
        around = [len(grown([block], 1) & active - {block}) for block in map(self.block_of, keypoints)]
        return [
            n >= self.fill_neighbours or (flag and n >= self.min_neighbours)
            for flag, n in zip(flags, around, strict=True)
        ]


class PlainLfbbm(PlainLfbbmPlus):
    def classify(self, keypoints):
        events, dominant = self.events_of(keypoints), defaultdict(list)
        for event in self.dominant():
            dominant[self.block_of(min(event))].append(event)
        return [
            not any(point in known or events[block] <= grown(known, 1) for known in dominant[block])
            for point, block in zip(keypoints, map(self.block_of, keypoints), strict=True)
        ]


def grown(positions, reach):
    steps = range(-reach, reach + 1)
    return {(x + dx, y + dy) for x, y in positions for dx, dy in product(steps, steps)}


def flickering_keypoints(width, height, seed, frames=30):
    """Corners that come and go, each at its own rate, among chance ones."""
    random = np.random.default_rng(seed)
    chances = np.where(random.random((width, height)) < 0.04, random.random((width, height)), 0.015)
    for _ in range(frames):
        yield [tuple(point) for point in np.argwhere(random.random((width, height)) < chances).tolist()]


def test_table_one(kernels):
    model = kernels.LfbbmPlus(
        7, 7, block=7, slots=ROOMY, min_count=5, max_age=250, zone=1, **WITHOUT_NEIGHBOURS
    )
    for turn in range(max(TABLE_I.values())):
        for event in (event for event, counter in TABLE_I.items() if turn < counter):
            model.apply(points((position % 7, position // 7) for position in event), True)
    foreground = model.apply(points((x, y) for y in range(7) for x in range(7)), False)
    assert np.flatnonzero(~foreground).tolist() == [11, 16, 19, 20, 22, 23]


SHARED = st.fixed_dictionaries(
    {
        "block": st.integers(1, 8),
        "min_count": st.integers(2, 6),
        "min_neighbours": st.integers(0, 3),
        "fill_neighbours": st.integers(3, 9),
    }
)
CLIPS = st.tuples(st.integers(1, 40), st.integers(1, 24), st.integers(0, 1000))


def assert_agree(ours, plain, clip):
    for index, keypoints in enumerate(flickering_keypoints(*clip)):
        learning = index % 10 < 8
        assert ours.apply(points(keypoints), learning).tolist() == plain.apply(keypoints, learning)


@settings(max_examples=30)
@given(CLIPS, SHARED, st.integers(1, 12), st.sampled_from([1, 3, 5]))
def test_lfbbm_plus_is_the_papers(kernels, clip, shared, max_age, zone):
    parameters = {**shared, "max_age": max_age, "zone": zone}
    assert_agree(kernels.LfbbmPlus(*clip[:2], slots=ROOMY, **parameters), PlainLfbbmPlus(**parameters), clip)


@settings(max_examples=20)
@given(CLIPS, SHARED)
def test_lfbbm_is_the_papers(kernels, clip, shared):
    assert_agree(kernels.Lfbbm(*clip[:2], slots=ROOMY, **shared), PlainLfbbm(**shared), clip)


def test_a_full_table_keeps_its_frequent_events(kernels):
    model = kernels.LfbbmPlus(8, 8, block=8, slots=4, min_count=5, max_age=1000, zone=1, **WITHOUT_NEIGHBOURS)
    steady, random = points([(0, 0)]), np.random.default_rng(0)
    for _ in range(4):
        assert model.apply(steady, True).all()
    for _ in range(300):
        model.apply(points(random.integers(1, 8, (5, 2))), True)
    assert not model.apply(steady, True).any()


@pytest.mark.parametrize("point", [(-1, 0), (0, -1), (8, 0), (0, 8)])
def test_keypoints_outside_the_frame_are_refused(kernels, point):
    with pytest.raises(ValueError, match="outside"):
        kernels.Lfbbm(8, 8, block=8, slots=4, min_count=5, **WITHOUT_NEIGHBOURS).apply(points([point]), True)


def plain_mask(width, height, keypoints, radius, opening):
    y, x = np.mgrid[:height, :width]
    discs = np.zeros((height, width), np.uint8)
    for centre_x, centre_y in keypoints:
        discs |= (x - centre_x) ** 2 + (y - centre_y) ** 2 <= radius**2
    square, outside = np.ones((opening, opening)), {"borderType": cv2.BORDER_CONSTANT, "borderValue": 0}
    eroded = cv2.erode(discs, square, anchor=(0, 0), **outside)
    count, labels = cv2.connectedComponents(cv2.dilate(eroded, square, anchor=(opening - 1,) * 2, **outside))
    mask = np.zeros((height, width), np.uint8)
    for label in range(1, count):
        hull = cv2.convexHull(points(np.argwhere(labels == label)[:, ::-1]))[:, 0]
        sides = [
            (bx - ax) * (y - ay) - (by - ay) * (x - ax)
            for (ax, ay), (bx, by) in zip(hull, np.roll(hull, -1, 0), strict=True)
        ]
        mask[np.min(sides, 0) >= 0] = 255
    return mask


@settings(max_examples=50)
@given(st.integers(1, 140), st.integers(1, 50), st.integers(0, 80), st.integers(0, 9), st.integers(2, 12))
def test_the_mask_is_discs_then_an_opening_then_hulls(kernels, width, height, count, radius, opening):
    painter = kernels.KeypointMask(width, height, radius, opening)
    random = np.random.default_rng(count)
    for _ in range(2):
        keypoints, flags = points(random.integers(0, (width, height), (count, 2))), random.random(count) < 0.7
        expected = plain_mask(width, height, keypoints[flags], radius, opening)
        assert np.array_equal(painter.draw(keypoints, flags), expected)
