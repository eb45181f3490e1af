"""Drives a `Scene` with masks that are drawn, so that no detector is involved."""

import numpy as np
from hypothesis import strategies as st

from pidetect.detect.ignored import IgnoredArea
from pidetect.detect.result import Result
from pidetect.frame import Frame
from pidetect.scene.areas import ignored_pixels
from pidetect.scene.scene import Scene
from pidetect.settings.scene import SceneSettings

SHAPE = (240, 320)
EPOCH = 1_800_000_000
EVERYWHERE = ((0, 0), (1, 0), (1, 1), (0, 1))
LEFT = ((0, 0), (0.5, 0), (0.5, 1), (0, 1))

_BOXES = st.tuples(st.integers(-40, 320), st.integers(-40, 240), st.integers(1, 200), st.integers(1, 200))
_STEPS = st.sampled_from([0, 0.03, 0.2, 5, -1])
ANY_FRAMES = st.lists(st.tuples(st.lists(_BOXES, max_size=4), _STEPS, st.integers(0, 15)), max_size=40)
"""For each frame: its boxes, the clock's step, and a number that picks out rare states."""


def result_of(boxes, **state):
    """A result whose mask is these (x, y, width, height), with a keypoint every 8 pixels."""
    mask = np.zeros(SHAPE, np.uint8)
    for x, y, width, height in np.round(boxes).astype(int).reshape(-1, 4):
        mask[max(0, y) : max(0, y + height), max(0, x) : max(0, x + width)] = 255
    keypoints = np.mgrid[: SHAPE[0] : 8, : SHAPE[1] : 8].reshape(2, -1).T[:, ::-1].astype(np.int32)
    return Result(keypoints, mask[keypoints[:, 1], keypoints[:, 0]] > 0, mask, "drawn", **state)


def scene_with(still_seconds=60, **settings):
    return Scene(SceneSettings(**settings), still_seconds)


def observe(scene, result, index, clock):
    """The frame is the mask itself: white things on black."""
    return scene.observe(result, Frame(index, EPOCH + clock, clock, (result.confidence,)))


def watch(
    boxes_at, seconds, fps=15, *, scene=None, start=0, state_at=lambda time: {}, plain=False, **settings
):
    """The observations of a scene that shows `boxes_at(time)`. `plain` modes do not say what changed."""
    scene = scene or scene_with(**settings)
    observations, before = [], result_of([])
    for index in range(round(start * fps), round((start + seconds) * fps)):
        time = index / fps
        result = result_of(boxes_at(time), **state_at(time))
        if ignore := settings.get("ignore"):
            IgnoredArea(ignored_pixels(ignore, *SHAPE)).cleared(result)
        result.change, before = None if plain else result.confidence ^ before.confidence, result
        observations.append(observe(scene, result, index, time))
    return observations


def events_of(observations):
    return [event for observation in observations for event in observation.events]


def tracks_of(observations):
    return [event for observation in observations for event in observation.tracks]


def story(observations):
    return [(event.type, event.zone) for event in events_of(observations)]


def walker(time, y=100):
    """Comes in from the left at 0 s, and has gone by 4.4 s."""
    return [(80 * time - 30, y, 30, 80)]
