"""The benchmarks' cases, clips and tracks, at the default settings."""

import pytest

from pidetect.pipeline import Pipeline
from pidetect.settings.schema import Settings
from tests.support import footage
from tests.support.tracks import CROSSINGS, score_tracks

VISITS = """walker walker_at_2_fps walker_at_1_fps far_walker head_on passing_car passing_bird bird_at_feeder
darting_mouse waving creeping_animal floodlight_on_arrival cyclist_in_snow""".split()  # noqa: SIM905
NUISANCES = """headlights hard_shadow clock_overlay lost_packets refocusing dust_in_infrared mains_banding
sun_spot""".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def shared(data):
    """The labelled videos' folder, if the rest of the footage lies beside it."""
    for name in ("cases", "clips", "tracks"):
        if not (data.parent / name).is_dir():
            pytest.skip(f"there is no {name}/ beside PIDETECT_DATA")
    return data


@pytest.mark.parametrize("name", VISITS + NUISANCES)
def test_a_case_has_its_start_and_no_other(shared, name):
    events = footage.events_in(footage.case_frames(shared, name))
    assert footage.case_labels(shared)[name].score(events) == ([], [])


@pytest.mark.parametrize("fps", [0.5, 1, 2, 60])
@pytest.mark.parametrize("height", [50, 150])
def test_a_walker_is_found_at_any_frame_rate(shared, fps, height):
    start, _ = footage.events_in(footage.crossing_frames(shared, fps, height, 6.3, 6))
    assert start.time > 6.3


def test_motion_ends_when_the_visitor_who_moved_a_chair_has_gone(shared):
    events = footage.events_in(footage.clip_frames(shared, "wallflower_MovedObject.mp4"))
    assert [event.time for event in events] == pytest.approx([42.5, 59.6 + 2.5, 92.7, 100.3 + 2.5], abs=1.5)


@pytest.mark.parametrize("name", ["wallflower_LightSwitch.mp4", "wallflower_Camouflage.mp4"])
def test_someone_who_changes_the_whole_view_is_a_visit(shared, name):
    events = footage.events_in(footage.clip_frames(shared, name))
    assert footage.clip_labels(shared)[name].score(events)[0] == []


def test_a_bag_that_is_left_is_still(shared):
    pipeline = Pipeline(Settings())
    tracks = [
        event
        for frame in footage.clip_frames(shared, "aboda4.avi")
        for event in pipeline.process(frame).tracks
    ]
    bags = [event for event in tracks if event.type == "still" and event.box[3] < 60]
    assert len(bags) == 1 and bags[0].time == pytest.approx(32, abs=4)


def test_people_are_tracked_and_counted(shared):
    if not footage.VTEST.exists():
        pytest.skip("opencv-doc is not installed")
    score = score_tracks(shared)
    assert score.mota >= 0.75 and score.idf1 >= 0.7
    assert score.crossings == pytest.approx(CROSSINGS, rel=0.1)


def test_someone_in_black_who_sits_down_is_not_taken_for_a_ghost(shared):
    pipeline = Pipeline(Settings())
    results = [
        (frame.time, pipeline.segment(frame))
        for frame in footage.clip_frames(shared, "wallflower_LightSwitch.mp4")
    ]
    assert min((result.mask > 0).mean() for time, result in results if 125 < time < 140) > 0.08
