"""What each object did: zones entered and left, lines crossed, stops, paths and outlines."""

from collections import Counter

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pidetect.errors import SettingsError
from pidetect.kernels import native
from pidetect.scene.areas import CountingLine
from pidetect.scene.outline import outline_of
from pidetect.settings.scene import SceneSettings
from pidetect.settings.validate import changed
from tests.support.masks import (
    ANY_FRAMES,
    EPOCH,
    EVERYWHERE,
    LEFT,
    events_of,
    observe,
    result_of,
    scene_with,
    story,
    tracks_of,
    walker,
    watch,
)

UPWARDS = ((0.5, 1), (0.5, 0))


def told(observations):
    return [(each.type, each.zone or each.direction) for each in tracks_of(observations)]


def cat(time):
    return [(80 * time - 40, 160, 40, 24)]


def test_a_walk_is_told_in_order():
    observations = watch(walker, 7, zones={"left": LEFT}, lines={"gate": UPWARDS})
    assert told(observations) == [("enter", "left"), ("leave", "left"), ("cross", "right"), ("done", None)]
    enter, leave, cross, done = tracks_of(observations)
    start = events_of(observations)[0]
    assert {(each.object, each.episode) for each in (enter, leave, cross, done)} == {(1, start.episode)}
    assert [found.id for found in start.objects] == [1]
    assert (cross.line, cross.time - EPOCH) == ("gate", pytest.approx(2.35, abs=0.15))
    assert leave.duration == pytest.approx(leave.time - enter.time)
    assert done.duration == pytest.approx(4.3, abs=0.15)


def test_the_path_follows_the_feet_and_the_outline_is_of_the_whole():
    (done,) = tracks_of(watch(walker, 7))
    times, xs, ys = np.transpose(done.path)
    assert 12 <= len(times) <= 48 and (np.diff(times) > 0).all() and set(ys) == {179}
    assert xs[3:-3] == pytest.approx(80 * (times[3:-3] - EPOCH) - 15, abs=8)
    assert cv2.contourArea(np.int32(done.outline)) == pytest.approx(30 * 80, rel=0.1)


def test_the_clearest_view_is_marked_a_few_times_and_first_when_it_is_confirmed():
    objects = [found for each in watch(walker, 5) for found in each.objects if found.confirmed]
    clearest = [found for found in objects if found.clearest]
    assert objects[0].clearest and len(clearest) < 6
    assert clearest[-1].box[0] > 0 and clearest[-1].box[2] >= 28


def test_going_there_and_back_crosses_both_ways():
    observations = watch(lambda time: walker(3 - abs(3 - time)), 8, lines={"gate": UPWARDS})
    assert told(observations) == [("cross", "right"), ("cross", "left"), ("done", None)]


def test_passing_beyond_a_lines_end_is_no_crossing():
    assert told(watch(walker, 7, lines={"gate": ((0.5, 0.5), (0.5, 0))})) == [("done", None)]


def test_swaying_on_a_line_crosses_it_once_at_most():
    def sways(time):
        return walker(min(time, 2.19) + 0.04 * np.sin(5 * time))

    assert len(told(watch(sways, 9, lines={"gate": UPWARDS}))) <= 1


def test_what_it_did_before_it_was_confirmed_is_told_with_its_own_time():
    observations = watch(walker, 4, lines={"gate": UPWARDS}, confirm_seconds=3)
    (cross,) = tracks_of(observations)
    assert cross.time - EPOCH == pytest.approx(2.35, abs=0.15)
    assert not tracks_of(observations[:45])


def test_each_stop_is_told_once():
    def stops_twice(time):
        return walker(np.interp(time, (0, 1, 8, 9), (0, 1, 1, 2)))

    first, second = tracks_of(watch(stops_twice, 20, stationary_seconds=5))
    assert (first.type, second.type, first.duration) == ("still", "still", pytest.approx(5, abs=0.1))
    assert (first.time - EPOCH, second.time - EPOCH) == pytest.approx((6, 14), abs=0.5)


def test_a_parcel_that_is_left_is_still_but_is_not_motion():
    observations = watch(lambda time: walker(time) + [(140, 160, 24, 20)] * (time > 2.1), 15)
    done, still = tracks_of(observations)
    assert (done.type, still.type, still.box) == ("done", "still", (140, 160, 24, 20))
    assert still.episode == done.episode and still.object != done.object
    assert events_of(observations)[-1].time - EPOCH < 7


def test_what_never_moved_is_not_told():
    assert told(watch(lambda time: [(140, 160, 24, 20)], 15, zones={"all": EVERYWHERE})) == []


@pytest.mark.parametrize(("visitor", "zone"), [(walker, "people"), (cat, "pets")])
def test_heights_tell_a_person_from_a_cat(visitor, zone):
    zones, heights = dict.fromkeys(("people", "pets"), EVERYWHERE), {"people": (0.2, 1), "pets": (0, 0.2)}
    observations = watch(visitor, 7, zones=zones, zone_heights=heights)
    assert story(observations) == [("start", None), ("start", zone), ("end", zone), ("end", None)]
    assert told(observations) == [("enter", zone), ("leave", zone), ("done", None)]


def test_someone_who_comes_up_from_the_bottom_is_never_a_cat():
    zones = {"zones": {"pets": EVERYWHERE}, "zone_heights": {"pets": (0, 0.2)}}
    observations = watch(lambda time: [(100, 240 - 40 * time, 30, 80)], 4, **zones)
    assert (story(observations), told(observations)) == ([("start", None)], [])


def test_a_removed_zone_is_left():
    scene = scene_with(zones={"all": EVERYWHERE})
    watch(walker, 2, scene=scene)
    scene.configure(SceneSettings(), 60)
    assert told(watch(walker, 1, scene=scene, start=2)) == [("leave", "all")]


def test_hours_of_pacing_give_a_short_path_and_every_crossing():
    scene = scene_with(lines={"gate": UPWARDS})
    observations = watch(lambda time: walker(3.5 - abs(3 - time % 6)), 240, fps=5, scene=scene)
    (done,) = scene.finish("stopped").tracks
    assert Counter(told(observations)) == {("cross", "right"): 40, ("cross", "left"): 40}
    assert len(done.path) <= 48 and done.path[0][0] == EPOCH


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"lines.gate": [[0.5, 0.5], [0.5, 0.5]]}, "lines.gate has no length"),
        ({"lines.gate": [[0, 0], [640, 0]]}, "lines.gate must be"),
        ({"zone_heights.path": [0.2, 1]}, "zone_heights.path names no zone"),
        ({"zones.path": LEFT, "zone_heights.path": [0.5, 0.2]}, "zone_heights.path must give the least"),
    ],
)
def test_a_bad_line_or_height_is_refused_by_name(changes, cause):
    with pytest.raises(SettingsError, match=cause):
        changed(SceneSettings(), changes)


points = st.builds(complex, st.integers(0, 20), st.integers(0, 20))


@given(st.lists(points, min_size=2, max_size=12))
def test_a_round_trip_crosses_a_long_line_as_often_each_way(stops):
    line = CountingLine(((0.5, 3), (0.4, -2)), 20, 20)
    ways = Counter(map(line.crossing, stops, [*stops[1:], stops[0]]))
    assert ways["left"] == ways["right"]


def test_a_simplified_line_keeps_its_bends():
    along = list(range(100))
    points = [(each, np.interp(each, (0, 30, 70, 99), (0, 50, 50, 0)), 0) for each in along]
    assert native.simplified(points, 4) == [0, 30, 70, 99]


@given(st.lists(st.integers(0, 500), min_size=1, max_size=60), st.floats(0, 50))
def test_a_simplified_line_stays_within_its_tolerance(xs, tolerance):
    kept = native.simplified([(along, x, 0) for along, x in enumerate(xs)], len(xs), tolerance)
    assert (kept[0], kept[-1]) == (0, len(xs) - 1)
    assert np.abs(np.interp(range(len(xs)), kept, np.take(xs, kept)) - xs).max() <= tolerance + 1e-9


def test_an_outline_fits_its_shape():
    shape = cv2.ellipse(np.zeros((90, 60), np.uint8), ((30, 45), (30, 80), 20), 1, -1)
    corners = outline_of(shape.astype(bool))
    assert len(corners) <= 32
    assert cv2.contourArea(np.int32(corners)) == pytest.approx(shape.sum(), rel=0.03)


@given(ANY_FRAMES)
def test_each_confirmed_object_leaves_what_it_entered_and_is_done_once(frames):
    scene = scene_with(zones={"left": LEFT}, min_travel=0, stationary_seconds=0.1)
    events, confirmed, clock = [], set(), 0
    for index, (drawn, step, luck) in enumerate(frames):
        clock += step
        observation = observe(
            scene, result_of(drawn, settled=luck != 1, scene_change=luck == 2), index, clock
        )
        events += observation.tracks
        confirmed |= {found.id for found in observation.objects if found.confirmed}
    events += scene.finish("stopped").tracks
    for number in confirmed:
        *passages, last = [each.type for each in events if each.object == number and each.type != "still"]
        assert (passages, last) == (["enter", "leave"] * (len(passages) // 2), "done")
    assert all(each.duration >= 0 for each in events if each.duration is not None)
