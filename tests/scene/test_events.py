import pytest
from hypothesis import given

from pidetect.settings.scene import SceneSettings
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


@pytest.mark.parametrize("fps", [5, 30])
def test_an_episode_is_the_same_at_any_rate(fps):
    observations = watch(walker, 8, fps)
    start, end = events_of(observations)
    assert (start.type, end.type, end.reason, end.episode) == ("start", "end", "quiet", start.episode)
    assert start.time - EPOCH == pytest.approx(0.3, abs=0.31)
    assert end.time - EPOCH == pytest.approx(4.35 + 2, abs=0.25)
    assert end.duration == pytest.approx(end.time - start.time)
    assert [each.motion for each in observations] == [start.frame <= n < end.frame for n in range(8 * fps)]


def test_visits_close_together_share_an_episode():
    assert story(watch(lambda time: walker(time) + walker(time - 5), 13)) == [("start", None), ("end", None)]


def test_nothing_starts_while_the_detector_is_unsettled():
    observations = watch(walker, 4, state_at=lambda time: {"settled": time >= 2})
    assert events_of(observations)[0].time - EPOCH >= 2


def test_a_scene_change_ends_open_episodes():
    observations = watch(
        walker, 2.1, state_at=lambda time: {"scene_change": time == 2}, zones={"all": EVERYWHERE}
    )
    assert story(observations)[2:] == [("end", "all"), ("end", None), ("scene_change", None)]
    assert [event.reason for event in events_of(observations)[2:4]] == ["scene_change"] * 2
    assert not observations[-1].motion


@pytest.mark.parametrize("fps", [2, 5, 30])
def test_someone_who_comes_to_fill_the_view_is_a_visit_before_the_scene_change(fps):
    def state(time):
        return {"settled": time <= 0.5, "scene_change": time == 2}

    observations = watch(lambda time: [(0, 0, 480 * time - 160, 240)], 2 + 1 / fps, fps, state_at=state)
    assert story(observations) == [("start", None), ("end", None), ("scene_change", None)]


def test_finish_ends_episodes_once():
    scene = scene_with()
    watch(walker, 2, scene=scene)
    (end,) = scene.finish("paused").events
    assert (end.type, end.reason, end.frame) == ("end", "paused", 29)
    assert scene.finish("stopped") == ([], [])


def test_a_removed_zone_ends_and_the_rest_goes_on():
    scene = scene_with(zones={"all": EVERYWHERE})
    before = watch(walker, 2, scene=scene)
    scene.configure(SceneSettings(), 60)
    after = watch(walker, 1, scene=scene, start=2)
    assert [(event.zone, event.reason) for event in events_of(after)] == [("all", "zone_removed")]
    assert after[-1].motion and after[-1].objects[0].id == before[-1].objects[0].id


@given(ANY_FRAMES)
def test_starts_and_ends_pair_up_whatever_happens(frames):
    scene = scene_with(zones={"left": LEFT}, min_travel=0, confirm_seconds=0, end_seconds=0.1)
    events, clock = [], 0
    for index, (drawn, step, luck) in enumerate(frames):
        clock += step
        result = result_of(drawn, settled=luck != 1, scene_change=luck == 2)
        observation = observe(scene, result, index, clock)
        events += observation.events
        assert observation.motion or not observation.zones["left"]
        assert len({found.id for found in observation.objects}) == len(observation.objects)
    events += scene.finish("stopped").events
    for zone in (None, "left"):
        own = [event for event in events if event.zone == zone and event.type != "scene_change"]
        for start, end in zip(own[::2], own[1::2], strict=True):
            assert (start.type, end.type, start.episode) == ("start", "end", end.episode)
            assert end.duration >= 0


def test_skipping_empty_frames_while_idle_changes_no_event():
    def observations(skips):
        scene = scene_with()
        for n in range(35 * 15):
            result = result_of(walker(n / 15 % 20 - 3))
            if skips and scene.is_idle and not result.confidence.any():
                scene.skip_to(n / 15, result)
            else:
                yield observe(scene, result, n, n / 15)

    some, every = list(observations(skips=True)), list(observations(skips=False))
    assert story(every) == [("start", None), ("end", None)] * 2
    assert (events_of(some), tracks_of(some)) == (events_of(every), tracks_of(every))
    assert len(some) < len(every) / 2
