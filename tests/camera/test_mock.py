"""The mock camera, and the conversions of the frames that it delivers."""

import subprocess
import sys
from itertools import groupby

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pidetect.camera.mock import MockScene
from pidetect.camera.sources import open_recording
from pidetect.frame import Frame
from pidetect.settings.camera import CameraSettings

TIMES = np.arange(0, 30, 0.1).tolist()
SPRITES = {"airship", "balloon", "robot", "van"}


def visits(scene):
    return [tuple(found.name for found in scene.objects(time)) for time in TIMES]


def test_the_street_is_textured_and_noisy():
    scene = MockScene()
    first, second = scene.planes(0)[0], scene.planes(0.1)[0]
    assert len(cv2.FastFeatureDetector.create(20).detect(first)) > 1000
    assert 1.5 < (first.astype(int) - second).std() < 3


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(32, 700), st.integers(32, 500), st.integers(0, 99), st.floats(0, 1e6))
def test_only_noise_changes_outside_the_ground_truth(width, height, seed, time):
    scene = MockScene(width, height, seed)
    y, u, v = scene.planes(time)
    assert y.shape == (height & ~1, width & ~1)
    assert u.shape == v.shape == (height // 2, width // 2)
    change, truth = abs(y.astype(int) - scene.planes(0)[0]), scene.mask(time)
    assert change[truth == 0].max(initial=0) <= 6
    for found in scene.objects(time):
        left, top, wide, high = found.box
        truth[top : top + high, left : left + wide] = 0
    assert not truth.any()


def test_the_picture_changes_inside_the_ground_truth():
    scene = MockScene()
    change = abs(scene.planes(5)[0].astype(int) - scene.planes(0)[0])
    assert (change[scene.mask(5) > 0] > 6).mean() > 0.85


@pytest.mark.parametrize("seed", range(4))
def test_every_sprite_passes_in_half_a_minute_with_quiet_gaps(seed):
    seen = visits(MockScene(seed=seed))
    assert {name for names in seen for name in names} == SPRITES
    lead_in, *gaps, _ = [len(list(run)) / 10 for busy, run in groupby(seen, bool) if not busy]
    assert 2 <= lead_in <= 5
    assert min(gaps) >= 4


def test_seeds_change_the_street_and_the_order_but_not_the_sprites():
    def van(scene):
        for time in TIMES:
            for found in scene.objects(time):
                left, top, wide, high = found.box
                if found.name == "van" and left > 0:
                    box = np.s_[top : top + high, left : left + wide]
                    return scene.planes(time)[0][box][scene.mask(time)[box] > 0].astype(int)
        raise AssertionError("no van came")

    one, other = MockScene(seed=1), MockScene(seed=2)
    assert abs(one.planes(0)[0].astype(int) - other.planes(0)[0]).mean() > 10
    assert [names for names, _ in groupby(visits(one))] != [names for names, _ in groupby(visits(other))]
    assert abs(van(one) - van(other)).max() <= 6


def test_as_a_recording_it_lasts_a_minute_and_repeats_exactly():
    with open_recording(CameraSettings(source="mock:7", width=160, fps=2)) as recording:
        frames = list(recording)
    assert (len(frames), frames[0].height) == (120, 120)
    np.testing.assert_array_equal(frames[9].planes[0], MockScene(160, 120, 7).planes(4.5)[0])


def test_it_runs_without_opencv():
    program = (
        "import sys; from pidetect.camera.sources import CameraSettings, open_camera\n"
        "open_camera(CameraSettings(source='mock')).read(1).grey(); assert 'cv2' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (200, 30, 60), (10, 240, 120)])
def test_yuv_converts_as_full_range(colour):
    y, v, u = cv2.cvtColor(np.uint8([[colour]]), cv2.COLOR_BGR2YCrCb)[0, 0]
    planes = (np.full((4, 16), y)[:, :6], np.full((2, 8), u)[:, :3], np.full((2, 8), v)[:, :3])
    assert abs(Frame(0, 0, 0, planes).bgr().astype(int) - colour).max() <= 1


@pytest.mark.parametrize("shape", [(4, 6), (4, 6, 3)])
def test_copies_are_free_of_the_cameras_buffer(shape):
    buffer = np.full(shape, 9, np.uint8)
    frame = Frame(0, 0, 0, (buffer,))
    kept, bgr = frame.copy(), frame.bgr()
    buffer[:] = 0
    assert (kept.grey() == 9).all()
    assert bgr.shape == (4, 6, 3)
    assert (bgr == 9).all()
