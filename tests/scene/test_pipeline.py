import numpy as np
import pytest

from pidetect.camera.mock import MockRecording, MockScene
from pidetect.frame import Frame
from pidetect.overlay import BLUE, GREEN, RED, draw_overlay
from pidetect.pipeline import Pipeline
from pidetect.settings.load import Sources, changed
from tests.support.masks import events_of, story
from tests.support.pictures import wallpaper
from tests.support.scenes import play

PLAIN_MODES = ["lfbbm+", "pbas", "lfbbm", "mog", "framediff"]
TOP = [[0, 0], [1, 0], [1, 0.6], [0, 0.6]]


def settings_with(**changes):
    return changed(Sources().load(), {key.replace("_", ".", 1): value for key, value in changes.items()})


def observe(pipeline, shots):
    return [pipeline.process(shot.frame) for shot in shots]


@pytest.mark.parametrize("fps", [5, 15, 30])
def test_each_of_the_mock_cameras_visits_is_an_episode(fps):
    pipeline, scene = Pipeline(settings_with()), MockScene(320, 240)
    observations = [pipeline.process(frame) for frame in MockRecording(scene, fps, 28 * fps)]
    assert story(observations) == [("start", None), ("end", None)] * 3
    assert all(scene.objects(event.time) for event in events_of(observations)[::2])


@pytest.mark.parametrize("mode", PLAIN_MODES)
def test_a_turned_camera_is_a_scene_change_in_the_plain_modes(mode):
    observations = observe(Pipeline(settings_with(detector_mode=mode)), play("turned", view="mock", fps=30))
    assert story(observations) == [("scene_change", None), ("start", None), ("end", None)]


@pytest.mark.parametrize("mode", ["lfbbm+", "pbas"])
def test_so_are_covering_and_uncovering(mode):
    shots = play("lens_cap", view="mock", visitor=False)
    assert story(observe(Pipeline(settings_with(detector_mode=mode)), shots)) == [("scene_change", None)] * 2


def test_new_settings_keep_the_background_and_the_episode():
    shots = list(play("walker", view="mock"))
    pipeline = Pipeline(settings_with())
    assert observe(pipeline, shots[:90])[-1].motion
    pipeline.configure(settings_with(scene_ignore=[TOP], detector_sensitivity=1.2))
    after = observe(pipeline, shots[90:100])
    assert all(each.motion and each.objects and not each.result.mask[:144].any() for each in after)
    assert story(after) == []


@pytest.mark.parametrize("mode", ["auto", "lfbbm+"])
def test_a_relearn_or_a_new_size_raises_nothing(mode):
    pipeline = Pipeline(settings_with(detector_mode=mode))
    small, large = (list(play("walker", visitor=False, size=size)) for size in ((160, 120), (320, 180)))
    observations = observe(pipeline, small[:50])
    pipeline.relearn()
    observations += observe(pipeline, small[50:100] + large[100:])
    assert story(observations) == []
    assert observations[-1].result.mask.shape == (180, 320) and observations[-1].result.settled


def test_the_overlay_shows_keypoints_boxes_and_zones():
    settings = settings_with(scene_zones={"küche": [[0, 0.5], [1, 0.5], [1, 0.9], [0, 0.9]]})
    shots = list(play("walker", view="mock"))[:90]
    observation, frame = observe(Pipeline(settings), shots)[-1], shots[-1].frame
    untouched = frame.bgr()
    picture = draw_overlay(frame, observation, settings.scene)
    result = observation.result
    at_keypoints = picture[result.keypoints[:, 1], result.keypoints[:, 0]]
    assert np.mean((at_keypoints[result.foreground] == RED).all(axis=1)) > 0.5
    assert np.mean((at_keypoints[~result.foreground] == BLUE).all(axis=1)) > 0.5
    x, y, _, height = next(found.box for found in observation.objects if found.confirmed)
    assert tuple(picture[y + height // 2, x]) == GREEN
    assert picture[120, 300, 2] > 200 > picture[120, 300, 0]
    assert np.array_equal(frame.planes[0], untouched)


@pytest.mark.parametrize("change", ["size", "settings", "relearn"])
def test_a_change_is_not_passed_over_as_a_quiet_frame(change):
    pipeline, room = Pipeline(settings_with()), wallpaper(320, 240)
    *_, before, quiet = (pipeline.process(Frame(n, n / 15, n / 15, (room,))) for n in range(50))
    assert quiet is before
    if change == "size":
        room = room[:200]
    elif change == "settings":
        pipeline.configure(settings_with(scene_zones={"top": TOP}))
    else:
        pipeline.relearn()
    seen = pipeline.process(Frame(50, 50 / 15, 50 / 15, (room,)))
    assert (seen.result.shape, seen.result.settled) == (room.shape[:2], change == "settings")
    assert ("top" in seen.zones) == (change == "settings")
