import numpy as np
import pytest

from tests.support.masks import EPOCH, SHAPE, events_of, observe, result_of, scene_with, story, walker, watch

RATES = pytest.mark.parametrize("fps", [5, 15, 30])


def ids_of(observations):
    return {found.id for observation in observations for found in observation.objects}


def test_an_object_has_its_exact_box():
    (found,) = watch(walker, 2)[15].objects
    assert (found.box, found.confirmed) == ((50, 100, 30, 80), True)


@RATES
def test_an_id_lasts_through_a_gap(fps):
    observations = watch(lambda time: [] if 2 < time < 2.7 else walker(time), 4, fps)
    assert len(ids_of(observations)) == 1


@RATES
def test_an_id_lasts_through_a_split(fps):
    def boxes(time):
        x = 80 * time - 30
        return [(x, 100, 30, 25), (x, 150, 30, 30)] if 2 < time < 2.7 else walker(time)

    observations = watch(boxes, 4, fps)
    assert len(ids_of(observations)) == 1
    assert observations[round(2.4 * fps)].objects[0].box[3] == 80


@RATES
def test_two_who_cross_keep_their_ids(fps):
    observations = watch(lambda time: [*walker(time), (320 - 70 * time, 110, 30, 80)], 4, fps)

    def ids_by_height(observation):
        return {found.box[1]: found.id for found in observation.objects}

    assert len(ids_by_height(observations[fps])) == 2
    assert ids_by_height(observations[fps]) == ids_by_height(observations[round(3.6 * fps)])
    assert len(ids_of(observations)) == 2


def test_someone_who_comes_in_where_another_left_is_new():
    observations = watch(lambda time: [*walker(time), (320 - 80 * (time - 4.7), 100, 30, 80)], 6)
    assert ids_of(observations[:60]).isdisjoint(ids_of(observations[72:]))


def test_two_who_part_become_two():
    observations = watch(lambda time: [*walker(time), *walker(time, y=100 - max(0, 50 * (time - 1)))], 4)
    assert [len(observations[index].objects) for index in (10, 59)] == [1, 2]


REAL = {
    "walker": (walker, 0.9),
    "creeper": (lambda time: [(100 + 4 * time, 100, 30, 80)], 2.8),
    "distant walker": (lambda time: [(50 + 14 * time, 60, 7, 18)], 2.5),
    "walker along the top": (lambda time: [(50 + 14 * time, 0, 7, 18)], 1.8),
    "small thing going down": (lambda time: [(100, 20 + 60 * time, 24, 24)], 0.7),
    "fast car": (lambda time: [(430 * time - 110, 120, 110, 45)], 0.7),
    "lorry that fills the view": (lambda time: [(200 * time - 700, 20, 700, 210)], 0.7),
    "coming straight on": (lambda time: [(150 - 8 * time, 60, 20 + 16 * time, 50 + 40 * time)], 1.3),
}


@RATES
@pytest.mark.parametrize("name", REAL)
def test_real_things_are_confirmed_promptly(name, fps):
    boxes, within = REAL[name]
    start = events_of(watch(boxes, 3, fps))[0]
    assert start.time - EPOCH <= within


@pytest.mark.parametrize("fps", [0.5, 1, 2, 5, 60, 240])
@pytest.mark.parametrize("plain", [False, True])
def test_a_walker_is_found_at_any_frame_rate(fps, plain):
    assert story(watch(lambda time: walker(time - 2.5), 7, fps, plain=plain))[:1] == [("start", None)]


@pytest.mark.parametrize("fps", [0.5, 1, 2])
def test_so_is_a_small_one(fps):
    assert story(watch(lambda time: [(25 * time - 50, 100, 8, 25)], 14, fps)) == [("start", None)]


def test_still_patches_do_not_hide_someone_who_walks_down_the_picture():
    patches = [(20 + 40 * place, 20, 9, 9) for place in range(6)]
    assert story(watch(lambda time: [*patches, (280, 60 * time - 60, 8, 25)], 3)) == [("start", None)]


def test_movement_on_the_spot_is_motion_unless_a_least_travel_is_set():
    def waves(time):
        return [(100 + 6 * np.sin(9 * time), 60, 20, 90)]

    assert story(watch(waves, 4)) == [("start", None)]
    assert story(watch(waves, 4, min_travel=0.1)) == []


@pytest.mark.parametrize(("setting", "at"), [({"confirm_seconds": 2}, 2), ({"min_travel": 0.5}, 2.2)])
def test_the_settings_put_off_a_start(setting, at):
    assert events_of(watch(walker, 4, **setting))[0].time - EPOCH == pytest.approx(at, abs=0.2)


def test_one_swollen_frame_does_not_get_a_small_thing_past_the_least_area():
    assert story(watch(lambda time: [(80 * time, 100, 30, 80 if time == 1 else 20)], 4, min_area=0.01)) == []


def test_two_who_come_in_side_by_side_are_told_apart():
    def pair(time):
        x = 60 * time - 70
        return [(x, 100, 28, 80), (x + 28, 130, 10, 12), (x + 38, 100, 28, 80)]

    last = watch(pair, 4)[-1]
    assert [found.box[2:] for found in last.objects] == [pytest.approx((32, 80), abs=5)] * 2


def test_the_next_car_in_a_lane_is_another_object():
    observations = watch(lambda time: [(100, 40 * time - 40, 50, 40), (100, 40 * time - 88, 50, 40)], 4)
    assert [found.box[3] for found in observations[-1].objects] == [40, 40]


def test_someone_who_walks_out_of_a_large_ghost_is_found():
    def boxes(time):
        return [(20, 20, 280, 200)] if time < 1 else walker(time)

    assert story(watch(boxes, 3, plain=True)) == [("start", None)]


def test_a_still_thing_whose_mask_gains_a_piece_has_not_moved():
    scene = scene_with()
    for index in range(60):
        result = result_of([(100, 60, 60, 60 if index < 45 else 110)], change=np.zeros(SHAPE, np.uint8))
        assert not observe(scene, result, index, index / 15).motion


def test_a_car_that_passes_behind_a_post_stays_one():
    post = ((0.49, 0), (0.51, 0), (0.51, 1), (0.49, 1))
    assert len(ids_of(watch(lambda time: [(100 * time - 110, 120, 110, 45)], 4, ignore=(post,)))) == 1


def dice(time, count):
    return np.random.default_rng(round(1000 * time)).random(count)


FALSE = {
    "ghost": lambda time: [(100, 100, 80, 40)],
    "ghost that wears away": lambda time: [(100 + 7 * time, 100, 80 - 7 * time, 40)],
    "flicker": lambda time: [(100, 100, 30, 30) + dice(time, 4) * (8, 8, 15, 15)],
    "blinking sign": lambda time: [(100, 100, 60, 40)] if time % 1 < 0.6 else [],
    "swaying twig": lambda time: [(100 + 3 * np.sin(4 * time), 40, 30, 30)],
    "rain": lambda time: [(320 * x, 200 * y, 2, 40) for x, y in dice(time, (15, 2))],
    "snow": lambda time: [(25 * n + 9 * time, (67 * n + 30 * time) % 240, 9, 9) for n in range(12)],
    "moth": lambda time: [(150 + 90 * np.sin(7 * time), 110 + 70 * np.sin(11 * time), 28, 28)],
}


@RATES
@pytest.mark.parametrize("name", FALSE)
def test_other_things_raise_nothing_and_hide_nobody(name, fps):
    alone = watch(FALSE[name], 10, fps, plain=True)
    assert any(observation.has_foreground for observation in alone)
    assert story(alone) == []
    visited = watch(lambda time: [*FALSE[name](time), *walker(time - 2, y=155)], 5, fps, plain=True)
    assert story(visited) == [("start", None)]


@RATES
def test_someone_who_stops_keeps_the_episode_open_for_the_still_time(fps):
    _, end = events_of(watch(lambda time: walker(min(time, 2)), 36, fps, still_seconds=20))
    assert end.time - EPOCH == pytest.approx(2 + 20 + 2, abs=0.6)


def test_a_scrap_left_behind_does_not_keep_it_open():
    start, end = events_of(watch(lambda time: walker(time) if time < 2 else [(135, 130, 10, 10)], 8))
    assert end.time - start.time < 6


def test_with_no_least_travel_anything_that_lasts_is_motion():
    assert story(watch(FALSE["ghost"], 2, min_travel=0)) == [("start", None)]


def test_noise_gives_a_bounded_number_of_objects():
    scene, random = scene_with(min_area=1e-6), np.random.default_rng(0)
    for index in range(30):
        result = result_of([])
        result.confidence[random.random(result.shape) < 0.15] = 255
        assert 0 < len(observe(scene, result, index, index / 15).objects) <= 48
