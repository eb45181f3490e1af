"""Each stage of `auto`, seen through the layers that it gives the network."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pidetect.detect.auto import Auto
from pidetect.detect.network import INPUTS
from pidetect.settings.detector import DetectorSettings
from tests.support.pictures import wallpaper

FPS = 10
WALL = wallpaper(320, 240, 4)
BOX = np.s_[100:140, 140:180]
IN_BOX, ELSEWHERE = np.s_[53:67, 73:87], np.s_[8:40, 8:60]
"""In cells."""
NO_DIFFERENCE, NO_LOG_RATIO = 32, 40


class Probe:
    def __init__(self, frames=(WALL,) * 3 * FPS):
        height, width = frames[0].shape[:2]
        self.auto = Auto(width, height, True)
        self.auto.keeps_layers = True
        self.show(*frames)

    def show(self, *frames):
        for frame in frames:
            self.result = self.auto.process((frame,), 1 / FPS, True, DetectorSettings())
        return self

    def __getitem__(self, name):
        return self.auto.layers.inputs[..., list(INPUTS).index(name)].astype(int)


def with_box(colour=(30, 200, 230)):
    frame = WALL.copy()
    frame[BOX] = colour
    return frame


def test_the_first_background_is_the_median_of_the_warm_up():
    probe = Probe([with_box()] * 3 + [WALL] * 8).show(WALL)
    assert probe["residual"][IN_BOX].mean() < 4


@settings(max_examples=10)
@given(st.integers(-16, 16), st.integers(-16, 16))
def test_shake_is_measured_to_a_pixel_and_undone(x, y):
    probe = Probe().show(np.roll(WALL, (y, x), (0, 1)))
    assert probe.auto.layers.offset == pytest.approx((x, y), abs=1)
    assert probe["range_distance"][20:-20, 20:-20].mean() < 1 and not probe.result.mask.any()


def test_the_light_fit_explains_a_slope_of_light_but_not_an_object():
    slope = np.linspace(0.6, 1.2, 320)[:, None]
    probe = Probe().show((with_box() * slope).clip(0, 255).astype(np.uint8))
    assert probe["relighting"][:, :20].mean() < NO_DIFFERENCE - 12
    assert probe["residual"][ELSEWHERE].mean() < 4 < 40 < probe["residual"][IN_BOX].mean()


def test_a_shadow_has_an_even_ratio_and_keeps_its_colours_and_an_object_does_not():
    strip, cells = np.s_[:, 148:162], np.s_[10:-10, 76:79]
    shaded, covered = WALL.copy(), WALL.copy()
    shaded[strip], covered[strip] = WALL[strip] // 2, (20, 50, 90)
    shadow, thing = Probe().show(shaded), Probe().show(covered)
    assert shadow["log_ratio"][cells].mean() < NO_LOG_RATIO - 12
    assert 3 * shadow["ratio_gradient"][cells].mean() < thing["ratio_gradient"][cells].mean()
    tints = [np.abs(each["v_residual"][cells] - NO_DIFFERENCE).mean() for each in (shadow, thing)]
    assert 3 * tints[0] < tints[1]


def test_lfbbm_knows_its_keypoints_in_any_light_and_not_an_objects():
    frame = cv2.convertScaleAbs(WALL, alpha=1.3)
    frame[BOX] = wallpaper(40, 40, 2, seed=1)
    probe = Probe().show(frame)
    known, novel = probe["known_keypoints"], probe["novel_keypoints"]
    assert np.mean(known[ELSEWHERE][probe["known_rate"][ELSEWHERE] > 20] > 0) > 0.9
    assert novel[IN_BOX].sum() > 3 * known[IN_BOX].sum()


def test_background_that_flickers_raises_its_own_thresholds_and_rates():
    random, frames = np.random.default_rng(0), [WALL.copy() for _ in range(6 * FPS)]
    for frame in frames:
        frame[BOX] = frame[BOX] + random.integers(0, 70, (20, 20, 1)).repeat(2, 0).repeat(2, 1)
    probe = Probe(frames)
    for name in "luma_threshold", "activity", "novel_rate":
        assert probe[name][IN_BOX].mean() > probe[name][ELSEWHERE].mean() + 5
    assert not probe.result.mask.any()


def test_the_history_of_something_that_is_put_down():
    probe = Probe().show(with_box())
    assert probe["change"][IN_BOX].mean() > 40 and not probe["change"][ELSEWHERE].any()
    probe.show(*[with_box()] * FPS)
    assert not probe["change"].any() and not probe["recent_change"].any()
    assert 0 < probe["stillness"][IN_BOX].max() < probe["stillness"][ELSEWHERE].min()
    assert probe["background_age"][IN_BOX].max() < probe["background_age"][ELSEWHERE].min()
    assert probe["arrival"][IN_BOX].mean() > 32 and not probe["arrival"][ELSEWHERE].any()


def test_a_ghost_is_absorbed_and_an_object_is_not():
    ghost, thing = (
        Probe([with_box()] * 3 * FPS).show(*[WALL] * 3 * FPS),
        Probe().show(*[with_box()] * 3 * FPS),
    )
    assert ghost["residual"][IN_BOX].mean() < 8 < 40 < thing["residual"][IN_BOX].mean()


def test_the_network_runs_only_near_what_has_changed():
    active = Probe().show(with_box()).auto.layers.active
    assert active[47:73, 67:93].all() and active.mean() < 0.15


@pytest.mark.parametrize(
    ("size", "cell"), [((160, 120), 1), ((320, 240), 2), ((640, 480), 4), ((1920, 1080), 4)]
)
def test_the_size_of_a_cell(size, cell):
    result = Probe([wallpaper(*size)]).result
    assert (result.cell, result.confidence.shape) == (cell, (size[1] // cell, size[0] // cell))
