"""The default mode: its scores, what it reports, and how it behaves as a whole."""

from itertools import islice, pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pidetect import Detector, MotionDetector, fast
from pidetect.camera.mock import MockScene
from pidetect.detect import auto
from pidetect.frame import Frame
from pidetect.lab.dataset import find_videos
from pidetect.pipeline import Pipeline
from pidetect.settings.schema import Settings
from tests.support import accuracy
from tests.support.pictures import wallpaper
from tests.support.scenes import play
from tests.support.stage import photograph

FPS = 15


def test_the_labelled_videos(data):
    """The weights were trained on them, so this guards only against a change that spoils the models."""
    copies = ["plain", "relit", "yuv420"]
    scores = accuracy.measure(find_videos(data), {"auto": accuracy.method_of("auto")}, copies)
    plain, relit, yuv420 = (np.array(accuracy.mean_f1s(scores, copy, "auto")) for copy in copies)
    assert (plain >= (0.93, 0.93)).all()
    assert (relit >= (0.97, 0.96)).all()
    assert yuv420 == pytest.approx(plain, abs=0.01)


def reports(scene):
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
def test_the_reported_mode_and_its_reason(scene, mode, reason):
    seen = reports(scene)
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

    def is_found(contrast, sensitivity):
        frame = background.copy()
        frame[100:110, 150:160] += contrast
        return warmed_up(background, sensitivity=sensitivity).process(frame).mask.any()

    low, usual, high = (next(n for n in range(1, 40) if is_found(n, each)) for each in (0.5, 1, 2))
    assert low > usual > high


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
    off, on = ([detector.process(frame).mask.any() for _ in range(30 * FPS)] for frame in (unlit, lit))
    assert on[0]
    assert not any(off[3 * FPS :] + on[3 * FPS :])


def test_a_sky_that_was_overexposed_at_start_up_is_background():
    view = cv2.resize(photograph("street"), (320, 240), interpolation=cv2.INTER_AREA)
    detector, glare = Detector(fps=FPS), cv2.convertScaleAbs(view, alpha=2.5, beta=70)
    shares = [detector.process(frame).mask.mean() / 255 for frame in [glare] * 2 + [view] * 12 * FPS]
    assert np.mean(shares) < 0.003


def test_a_blue_sky_that_is_white_for_some_seconds_is_background():
    view = cv2.resize(photograph("street"), (320, 240), interpolation=cv2.INTER_AREA) // 2
    view[:60] = (240, 200, 150)
    detector, glare = warmed_up(view), cv2.convertScaleAbs(view, alpha=2)
    shares = [detector.process(frame).mask.mean() / 255 for frame in [glare] * 4 * FPS + [view] * 4 * FPS]
    assert np.mean(shares) < 0.003


def test_someone_who_hides_a_bare_rooms_only_picture_is_no_scene_change():
    room = np.full((240, 320, 3), 150, np.uint8)
    room[70:166, 110:206] = cv2.resize(wallpaper(48, 48), (96, 96))
    visited = room.copy()
    visited[50:240, 100:216] = (60, 60, 200)
    detector = warmed_up(room)
    results = [detector.process(visited) for _ in range(2 * FPS)]
    assert all(result.settled and result.mask[120, 160] for result in results)


def test_a_cap_on_the_lens_of_a_bare_view_is_a_scene_change():
    street = Frame(0, 0, 0, MockScene(640, 480, seed=6).planes(0)).bgr()
    detector = warmed_up(cv2.resize(street, (320, 240), interpolation=cv2.INTER_AREA))
    assert (
        sum(detector.process(np.full((240, 320, 3), 6, np.uint8)).scene_change for _ in range(2 * FPS)) == 1
    )


def test_people_who_hide_most_of_the_view_are_no_scene_change_while_its_keypoints_stay():
    room = wallpaper(320, 240, 4)
    crowded = room.copy()
    crowded[:, :220] = wallpaper(220, 240, 20, seed=1)[..., ::-1]
    detector = warmed_up(room)
    assert all(detector.process(crowded).settled for _ in range(2 * FPS))


def test_a_view_that_comes_back_needs_no_warm_up():
    room, other = wallpaper(320, 240), wallpaper(320, 240, seed=1)
    detector = warmed_up(room)
    assert sum(detector.process(other).scene_change for _ in range(4 * FPS)) == 1
    room[100:140, 150:170] = (30, 210, 210)
    result = detector.process(room)
    assert result.scene_change and result.settled
    assert result.mask[120, 160] and result.mask.mean() < 0.03 * 255


def test_a_wider_frame_finds_a_smaller_thing():
    street = wallpaper(1280, 720, 80)

    def is_found(side, width):
        frames = [street.copy() for _ in range(6)]
        for step, frame in enumerate(frames):
            frame[400:, 600 + 8 * step :][:side, :side] = 10
        empty, *visited = (
            cv2.resize(each, (width, width * 9 // 16), interpolation=cv2.INTER_AREA)
            for each in (street, *frames)
        )
        detector = warmed_up(empty)
        return sum(detector.process(frame).mask.any() for frame in visited) >= 4

    narrow, wide = (next(side for side in range(2, 12) if is_found(side, width)) for width in (320, 1280))
    assert wide < narrow and wide <= 6


@pytest.mark.parametrize("scene", ["walker", "distant_walker", "creeper", "plain_wall", "fog", "quick_dusk"])
def test_skipping_quiet_frames_delays_nothing(scene, monkeypatch):
    shots = list(islice(play(scene, fps=FPS), 14 * FPS))

    def first_seen(results):
        return [(result.mask & shot.truth).any() for result, shot in zip(results, shots, strict=True)].index(
            True
        )

    pipeline, detector = Pipeline(Settings()), Detector()
    skipping = [pipeline.process(shot.frame).result for shot in shots]
    for skipped, shot in zip(skipping, shots, strict=True):
        assert np.array_equal(skipped.confidence, detector.process(shot.bgr, shot.time).confidence)
    assert len(set(map(id, skipping))) < len(shots) - FPS
    monkeypatch.setattr(auto, "LONGEST_QUIET_SECONDS", 0)
    detector = Detector()
    assert first_seen(skipping) <= first_seen([detector.process(shot.bgr, shot.time) for shot in shots])


def test_a_quiet_frame_still_has_its_own_keypoints():
    room = wallpaper(320, 240, 4)[..., 0]
    grainy = room + np.random.default_rng(0).integers(0, 3, room.shape, np.uint8)
    assert np.array_equal(warmed_up(room).process(grainy).keypoints, fast(grainy))
    assert not np.array_equal(fast(room), fast(grainy))


def test_something_put_down_in_a_quiet_room_soon_after_the_start_stays_foreground():
    room, detector = wallpaper(320, 240), Detector(fps=FPS)
    for _ in range(2 * FPS):
        detector.process(room)
    room[100:140, 150:170] = (30, 210, 210)
    assert all(detector.process(room).mask[120, 160] for _ in range(10 * FPS))


def test_the_models_see_ever_fewer_frames_of_a_scene_that_stays_quiet():
    room, detector = wallpaper(320, 240), MotionDetector(fps=FPS)
    results = [detector.process(room) for _ in range(40 * FPS)]
    seen = [index / FPS for index in range(1, len(results)) if results[index] is not results[index - 1]]
    assert np.diff(seen)[-5:] == pytest.approx([2, 4, 8, 8, 8], abs=0.3)


@pytest.mark.parametrize("view", ["building", "street", "lawn"])
def test_a_fine_grey_pattern_leaves_no_holes(view):
    room = cv2.resize(photograph(view), (640, 480), interpolation=cv2.INTER_AREA)
    pattern = np.random.default_rng(0).integers(60, 190, (80, 80, 1), np.uint8).repeat(3, 0).repeat(3, 1)
    detector, covered = warmed_up(room), []
    for left in range(0, 400, 13):
        frame = room.copy()
        frame[120:360, left : left + 240] = pattern
        covered.append((detector.process(frame).mask[120:360, left : left + 240] > 0).mean())
    assert np.mean(covered) > 0.93


def test_something_longer_than_the_network_sees_is_found_from_end_to_end():
    room, detector = wallpaper(320, 240), warmed_up(wallpaper(320, 240))
    for front in range(4, 300, 4):
        frame = room.copy()
        frame[120:140, :front] = (50, 40, 170)
        result = detector.process(frame)
    assert (result.mask[124:136, :290] > 0).mean() > 0.95
