"""What fools motion detectors, through the whole pipeline at its default settings."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pytest

from pidetect.pipeline import Pipeline
from pidetect.settings.load import Sources
from tests.support.scenes import SCENES, play

PROMPTLY = 1.5
"""Seconds from a visitor's first pixel to its event."""


@dataclass
class Seen:
    """One frame's outcome."""

    time: float
    events: list
    mode: str
    settled: bool
    found: float
    """The share of the visitor that is in the mask."""
    false: float
    """The share of the picture that is in the mask, but is not the visitor."""
    mask_bytes: int
    keypoints: int


def run(name, **options):
    pipeline = Pipeline(Sources().load())
    frames = []
    for shot in play(name, **options):
        observation = pipeline.process(shot.frame)
        result = observation.result
        hits = np.count_nonzero(result.mask & shot.truth)
        frames.append(
            Seen(
                time=shot.time,
                events=observation.events,
                mode=result.mode,
                settled=result.settled,
                found=hits / max(1, np.count_nonzero(shot.truth)),
                false=(np.count_nonzero(result.mask) - hits) / result.mask.size,
                mask_bytes=len(result.runs()),
                keypoints=np.count_nonzero(result.foreground),
            )
        )
    return frames


def times_of(kind, frames):
    return [event.time for frame in frames for event in frame.events if event.type == kind]


def between(frames, start, end):
    return [frame for frame in frames if start <= frame.time < end]


def variants(*rows):
    return pytest.mark.parametrize("name", [name for name, script in SCENES.items() if script.row in rows])


def assert_no_motion(name, frames):
    assert times_of("start", frames) == []
    assert times_of("scene_change", frames) == pytest.approx(
        [at + 0.8 for at in SCENES[name].changes], abs=0.8
    )


def assert_one_visit(name, frames, within=PROMPTLY):
    came, went = SCENES[name].visit
    assert times_of("start", frames) == [pytest.approx(came + within / 2, abs=within / 2)]
    assert times_of("end", frames) == [pytest.approx(went + 2, abs=0.8 + (went - came) / 20)]
    assert len(times_of("scene_change", frames)) == len(SCENES[name].changes)


def assert_only_the_visitor_is_motion(name, within=PROMPTLY):
    empty = run(name, visitor=False)
    assert_no_motion(name, empty)
    assert_one_visit(name, run(name), within)
    return empty


@variants("clouds")
def test_clouds_and_their_shadows(name):
    assert_only_the_visitor_is_motion(name)


@variants("lamp")
def test_lamps_and_exposure(name):
    assert_only_the_visitor_is_motion(name)


@variants("infrared")
def test_the_infrared_filter_is_a_scene_change(name):
    frames = assert_only_the_visitor_is_motion(name)
    assert all(frame.settled for frame in between(frames, SCENES[name].changes[0] + 2, np.inf))


@variants("dusk")
def test_dusk(name):
    frames = assert_only_the_visitor_is_motion(name)
    assert max(frame.mask_bytes + 10 * frame.keypoints for frame in between(frames, 3, np.inf)) < 2000
    assert sum(a.mode != b.mode for a, b in pairwise(between(frames, 3, np.inf))) <= 2


@variants("weather")
def test_rain_snow_and_insects_raise_nothing(name):
    assert_no_motion(name, run(name, visitor=False))


@pytest.mark.parametrize("name", ["drizzle", "blizzard", "gnats"])
@pytest.mark.parametrize("fps", [1, 2])
def test_they_are_clutter_even_if_each_is_seen_only_once(name, fps):
    assert_no_motion(name, run(name, visitor=False, fps=fps))


@variants("weather")
def test_a_visit_among_them_is_one_episode(name):
    assert_one_visit(name, run(name), within=2)


@variants("dynamic_background")
def test_leaves_water_and_webs(name):
    assert_only_the_visitor_is_motion(name)


@variants("shake")
def test_a_shaking_camera(name):
    assert_only_the_visitor_is_motion(name)


@pytest.mark.parametrize("name", ["hand", "slow_hand"])
def test_a_hand_over_the_lens_is_a_scene_change_and_if_it_is_slow_a_visit_first(name):
    frames = run(name, visitor=False)
    assert name == "hand" or times_of("start", frames)[0] < times_of("scene_change", frames)[0]
    assert len(times_of("scene_change", frames)) == len(SCENES[name].changes)
    assert len(times_of("start", frames)) == len(times_of("end", frames))


@pytest.mark.parametrize("name", ["turned", "knocked", "lens_cap"])
def test_a_turned_or_covered_camera_is_a_scene_change(name):
    frames = assert_only_the_visitor_is_motion(name)
    assert max(frame.false for frame in between(frames, SCENES[name].changes[-1] + 3, np.inf)) < 0.01


def test_someone_who_pauses_is_one_episode():
    assert_one_visit("pauses", run("pauses"))


@pytest.mark.parametrize("fps", [5, 30])
def test_someone_who_stays_is_foreground_for_the_still_time(fps):
    stopped, left = 6, 81
    frames = between(run("stays", fps=fps, size=(160, 120)), stopped, left)
    faded = next(frame.time for frame in frames if frame.found < 0.5)
    assert faded - stopped == pytest.approx(Sources().load().detector.still_seconds, abs=5)
    assert times_of("end", frames) == [pytest.approx(faded + 5, abs=5)]


@variants("ghost")
def test_a_ghost_clears_within_seconds(name):
    frames = run(name)
    cleared = SCENES[name].visit[1] + 5
    assert max(frame.false for frame in between(frames, cleared, np.inf)) < 0.001
    assert len(times_of("start", frames)) == len(times_of("end", between(frames, 0, cleared + 2))) <= 1
    assert times_of("start", frames) or name == "there_at_start"


@variants("featureless")
def test_things_without_corners_are_found(name):
    assert_no_motion(name, run(name, visitor=False))
    frames = run(name)
    assert_one_visit(name, frames, within=3.5)  # What is faint is slow to show, and must then last 2 s.


@pytest.mark.parametrize("name", ["plain_wall", "fog", "fog_rolls_in"])
def test_most_of_such_a_thing_is_in_the_mask(name):
    frames = run(name)
    came, went = SCENES[name].visit
    assert np.mean([frame.found for frame in between(frames, came + 1, went - 1)]) > 0.6


@variants("plain")
@pytest.mark.parametrize("fps", [5, 30])
def test_people_and_cars_of_any_size_and_speed(name, fps):
    came, went = SCENES[name].visit
    assert_one_visit(name, run(name, fps=fps), within=max(PROMPTLY, 0.15 * (went - came)))


@pytest.mark.parametrize("fps", [5, 30])
def test_start_up_raises_nothing_and_is_over_within_3_s(fps):
    frames = run("walker", visitor=False, fps=fps)
    assert not any(frame.events for frame in frames)
    assert all(frame.settled for frame in between(frames, 2.5, np.inf))


@pytest.mark.parametrize("seed", range(1, 4))
def test_a_moth_raises_nothing_whatever_its_flight(seed):
    assert times_of("start", run("moth", visitor=False, seed=seed)) == []
