"""The default mode: its scores, what each of its steps is for, and how it says which method leads."""

from itertools import pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pidetect import Detector
from pidetect.lab.dataset import find_videos
from tests.support import accuracy
from tests.support.pictures import wallpaper
from tests.support.scenes import play

FPS = 15


def test_the_labelled_videos(data):
    copies = ["plain", "relit", "yuv420"]
    scores = accuracy.measure(find_videos(data), {"auto": accuracy.method_of("auto")}, copies)
    plain, relit, yuv420 = (np.array(accuracy.mean_f1s(scores, copy, "auto")) for copy in copies)
    assert (plain >= (0.90, 0.85)).all()
    assert (relit >= (0.94, 0.88)).all()
    assert yuv420 == pytest.approx(plain, abs=0.01)


def leaders(scene):
    detector = Detector(fps=FPS)
    results = [detector.process(shot.bgr) for shot in play(scene, fps=FPS)]
    return [(result.mode, result.reason) for result in results]


@pytest.mark.parametrize(
    ("scene", "mode", "reason"),
    [
        ("walker", "lfbbm+", "keypoints stay in place"),
        ("plain_wall", "pbas", "too few keypoints"),
        ("real_water", "pbas", "keypoints do not stay in place"),
        ("quick_dusk", "pbas", "keypoints do not stay in place"),
    ],
)
def test_the_lead_and_its_reason(scene, mode, reason):
    seen = leaders(scene)
    assert seen[0] == ("pbas", "learning the background")
    assert seen[-1] == (mode, reason)
    assert sum(before != after for before, after in pairwise(seen)) <= 3


def warmed_up(background, **keywords):
    detector = Detector(fps=FPS, **keywords)
    for _ in range(3 * FPS):
        detector.process(background)
    return detector


@settings(max_examples=25, deadline=None)
@given(
    size=st.sampled_from([(320, 240), (642, 481), (1280, 720), (360, 640)]),
    place=st.tuples(st.floats(0.1, 0.7), st.floats(0.1, 0.7)),
    shake=st.tuples(st.floats(-0.02, 0.02), st.floats(-0.02, 0.02)),
    gain=st.floats(0.5, 1.2),
)
def test_a_box_is_outlined_at_any_size_in_any_light_and_through_shake(size, place, shake, gain):
    background = wallpaper(*size)
    detector = warmed_up(background)
    side = max(size) // 9
    x, y = (round(share * length) for share, length in zip(place, size, strict=True))
    warp = np.float32([[1, 0, round(shake[0] * max(size))], [0, 1, round(shake[1] * max(size))]])
    frame = cv2.warpAffine(background, warp, size, borderMode=cv2.BORDER_REFLECT)
    truth = np.zeros(size[::-1], bool)
    truth[y : y + side, x : x + side] = True
    frame[truth] = (30, 210, 210)
    found = detector.process(cv2.convertScaleAbs(frame, alpha=gain)).mask > 0
    assert (found & truth).sum() / (found | truth).sum() > 0.75


def test_sensitivity_finds_fainter_things():
    background = np.tile(np.linspace(0, 200, 320).astype(np.uint8), (240, 1))
    frame = background.copy()
    frame[100:110, 150:160] += 12
    found = [warmed_up(background, sensitivity=each).process(frame).mask.any() for each in (1, 2)]
    assert found == [False, True]


def test_a_sudden_rise_in_noise_is_not_foreground():
    background, random = wallpaper(320, 240), np.random.default_rng(1)
    detector = warmed_up(background)
    for _ in range(FPS):
        noisy = (background + random.normal(0, 14, (240, 320, 1))).clip(0, 255).astype(np.uint8)
        assert detector.process(noisy).mask.mean() < 0.01 * 255


def test_a_fountain_that_starts_is_learned():
    background, random = wallpaper(320, 240), np.random.default_rng(2)
    detector = warmed_up(background)
    shares = []
    for _ in range(30 * FPS):
        frame = background.copy()
        frame[80:160, 120:200] = random.integers(120, 256, (40, 40, 1)).repeat(2, 0).repeat(2, 1)
        shares.append(detector.process(frame).mask[80:160, 120:200].mean() / 255)
    assert shares[FPS] > 0.8
    assert np.mean(shares[-FPS:]) < 0.1


def test_the_true_background_is_welcomed_back():
    """A lamp that goes out looks like a ghost, and when it lights again it looks like an object."""
    unlit = np.tile(np.linspace(20, 140, 320).astype(np.uint8), (240, 1))
    lit = unlit.copy()
    lit[100:130, 150:180] = 220
    detector = warmed_up(lit)
    for frame in unlit, lit:
        masks = [detector.process(frame).mask for _ in range(2 * FPS)]
        assert masks[0].any()
        assert not masks[-1].any()


def test_someone_who_hides_a_bare_rooms_only_picture_is_no_scene_change():
    room = np.full((240, 320, 3), 150, np.uint8)
    room[70:166, 110:206] = cv2.resize(wallpaper(48, 48), (96, 96))
    visited = room.copy()
    visited[50:240, 100:216] = (60, 60, 200)
    detector = warmed_up(room)
    results = [detector.process(visited) for _ in range(2 * FPS)]
    assert all(result.settled and result.mask[120, 160] for result in results)
