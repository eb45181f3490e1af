"""The queries about episodes, against the same answers worked out from plain lists."""

import csv
import json
import random
import sqlite3
from collections import Counter
from contextlib import closing

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pidetect.coordinator.queries.activity import COLUMNS, ROWS, count_track, find_activity
from pidetect.coordinator.queries.episodes import EpisodeFinder, EpisodeSearch
from pidetect.coordinator.queries.export import episodes_as_csv
from pidetect.coordinator.queries.lanes import LANES_AT_ONCE, LaneSearch, lanes, places
from pidetect.coordinator.queries.search import SearchError
from pidetect.coordinator.queries.tracks import object_ids, tracked_object
from pidetect.coordinator.tables import MIGRATIONS
from pidetect.database import migrate
from pidetect.mqtt.messages import Track
from tests.support.coordinator import episode, event, track

DAY = 86400
seeded = settings(max_examples=30, deadline=None, derandomize=True)


class Stored:
    """The history's tables, in memory."""

    def __init__(self, migrations=MIGRATIONS):
        self.database = sqlite3.connect(":memory:")
        migrate(self.database, "memory", migrations)

    def add(self, messages):
        for each in messages:
            row = {key: each[key] for key in ("camera", "id", "type", "time")}
            row |= {"zone": each.get("zone") or "", "received": 0, "json": json.dumps(each)}
            if "object" in each:
                row |= {"episode": each["episode"], "object": each["object"]}
                count_track(self.database, msgspec.convert(each, Track), 0)
            table = "tracks" if "object" in each else "events"
            marks = ", ".join("?" * len(row))
            self.database.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", [*row.values()])

    def find(self, moving=(), **filters):
        found, cursor = [], None
        while True:
            search = EpisodeSearch(**filters, limit=3, cursor=cursor)
            page, cursor = EpisodeFinder(self.database, moving).find(search)
            found += page
            if not cursor:
                return found

    def close(self):
        self.database.close()


@pytest.fixture
def stored():
    with closing(Stored()) as opened:
        yield opened


def random_episodes(dice):
    """As (camera, zone, start, duration), from a second to days long. Those of one place do not overlap."""
    for camera in "ab":
        for zone in (None, "path"):
            start = 0
            for _ in range(15):
                start += dice.uniform(0.1, 10 ** dice.uniform(0, 4))
                duration = 10 ** dice.uniform(-1, 5.5)
                yield camera, zone, start, duration
                start += duration


def fill(stored, dice):
    episodes = list(random_episodes(dice))
    events = [
        each
        for number, (camera, zone, start, duration) in enumerate(episodes, 1)
        for each in episode(number, start, duration, camera, zone=zone)
    ]
    dice.shuffle(events)
    stored.add(events)
    return episodes


@seeded
@given(st.integers(), st.sampled_from([None, "a"]), st.sampled_from([None, "path"]))
def test_a_period_gives_the_episodes_that_overlap_it_whatever_order_events_came_in(seed, camera, zone):
    dice = random.Random(seed)
    with closing(Stored()) as stored:
        episodes = fill(stored, dice)
        since = dice.choice(episodes)[2] + 10 ** dice.uniform(-2, 4)
        until = since + 10 ** dice.uniform(0, 6)
        found = stored.find(camera=camera, zone=zone, since=since, until=until)
    expected = [
        each
        for each in sorted(episodes, key=lambda each: -each[2])
        if camera in (None, each[0]) and zone in (None, each[1])
        if each[2] < until and each[2] + each[3] > since
    ]
    assert [(each.camera, each.zone, each.start, each.duration) for each in found] == expected


@seeded
@given(st.integers())
def test_lanes_cover_every_episode_to_within_a_step_and_invent_none(seed):
    dice = random.Random(seed)
    with closing(Stored()) as stored:
        episodes = fill(stored, dice)
        since = dice.uniform(0, DAY)
        until = since + 10 ** dice.uniform(2, 6)
        answer = lanes(EpisodeFinder(stored.database, ()), LaneSearch(since=since, until=until))
    real = {
        (camera, zone, start, start + duration)
        for camera, zone, start, duration in episodes
        if start < until and start + duration > since
    }
    marks = {
        (lane["camera"], zone, start, end)
        for lane in answer["lanes"]
        for _, start, end, _, zone in lane["marks"]
    }
    assert marks <= real
    for *place, start, end in real:
        assert any(
            [*mark[:2]] == place and mark[2] - answer["step"] <= start and end <= mark[3] for mark in marks
        )


def test_lanes_come_a_page_of_cameras_at_a_time(stored):
    names = [f"camera{number}" for number in range(LANES_AT_ONCE + 2)]
    stored.add(each for name in names for each in episode(1, 10, 5, name))
    answer = lanes(EpisodeFinder(stored.database, ()), LaneSearch(since=0, until=60, offset=LANES_AT_ONCE))
    assert (answer["cameras"], [lane["camera"] for lane in answer["lanes"]]) == (len(names), names[-2:])
    with pytest.raises(SearchError, match="since"):
        lanes(EpisodeFinder(stored.database, ()), LaneSearch(until=60))


def test_only_the_latest_start_of_a_place_in_motion_is_ongoing(stored):
    lost, ended, latest = episode(1, 100, 5)[:1], episode(2, 200, 5), episode(3, 300, 5)[:1]
    stored.add([*lost, *ended, *latest, *episode(4, 50, 5, zone="path")[:1]])
    moving = [("porch", None)]
    states = [(each.start, each.ongoing, each.duration) for each in stored.find(moving)]
    assert states == [(300, True, None), (200, False, 5), (100, False, None), (50, False, None)]
    assert [each.start for each in stored.find(moving, since=9000)] == [300]
    assert [each.duration for each in stored.find(moving, since=202, until=203)] == [5]
    assert stored.find(since=9000) == []


def test_an_end_alone_is_an_episode_and_scene_changes_are_asked_for(stored):
    changes = [event(seq, type="scene_change", episode=None, time=seq) for seq in (50, 51)]
    stored.add([*episode(1, 100, 5)[1:], *changes])
    assert [(each.start, each.end) for each in stored.find()] == [(100, 105)]
    assert [each.start for each in stored.find(type="all")] == [100, 51, 50]
    assert list(places(stored.database)) == [("porch", "", "motion"), ("porch", "", "scene_change")]


def test_episodes_follow_their_events_when_those_are_refiled_or_deleted(stored):
    stored.add([*episode(1, 100, 5), *episode(2, 200, 5)])
    stored.database.execute("UPDATE events SET time = time + 1000 WHERE time < 150")
    assert [each.episode for each in stored.find(since=1102, until=1103)] == ["p1"]
    stored.database.execute("DELETE FROM events WHERE time > 1000")
    assert [each.episode for each in stored.find()] == ["p2"]


def test_a_released_history_gets_its_episodes():
    with closing(Stored(MIGRATIONS[:1])) as old, closing(Stored()) as new:
        for each in old, new:
            fill(each, random.Random(1))
        migrate(old.database, "memory", MIGRATIONS)
        assert old.find() == new.find() != []


def test_an_episode_has_its_own_objects_and_no_others(stored):
    box = [0, 0, 5, 5]
    stored.add(episode(1, 100, 30, objects=[{"id": 1, "box": box}, {"id": 4, "box": box}]))
    stored.add(episode(2, 110, 5, zone="path"))
    stored.add(
        [
            track(1, type="enter", zone="path", object=2, time=110),
            track(2, object=2, time=125, duration=20),
            track(3, object=1, time=9000, duration=8901, episode="p7"),  # It parked, and left hours later.
            track(4, object=3, time=140, duration=5, episode="p3"),
            track(5, object=4, time=5000, duration=5, episode="next-run"),
            track(7, type="still", object=4, time=145, duration=10),  # A parcel, which is still there.
            track(6, type="cross", line="gate", object=2, time=128, episode="next-run"),
        ]
    )

    def objects_of(found):
        objects = [
            tracked_object(stored.database, found, each) for each in object_ids(stored.database, found, 9)
        ]
        return {
            each.id: ([action.seq for action in each.actions], each.done and each.done.seq)
            for each in objects
        }

    in_zone, whole = stored.find()
    assert objects_of(whole) == {1: ([], 3), 4: ([7], None), 2: ([1], 2)}
    assert objects_of(in_zone) == {2: ([1], 2)}


@seeded
@given(st.integers())
def test_counts_and_heat_are_those_of_the_messages_in_the_period(seed):
    dice = random.Random(seed)

    def message(seq):
        time, row = dice.choice([dice.uniform(0, 3 * DAY), 300 * dice.randrange(864)]), dice.randrange(ROWS)
        across = {"path": [[time, 0, row], [time, COLUMNS, row]], "width": COLUMNS, "height": ROWS}
        kinds = [{"type": "enter", "zone": "path"}, {"type": "cross", "line": "gate", "direction": "left"}]
        return track(seq, time=time, **dice.choice([*kinds, across, across | {"type": "still"}]))

    messages = [message(seq) for seq in range(60)]
    since, until = sorted(dice.choice([dice.uniform(0, 3 * DAY), each["time"]]) for each in messages[:2])
    with closing(Stored()) as stored:
        stored.add([*messages, track(99, "shed", time=since)])
        report = find_activity(stored.database, "porch", since, until).report()
    within = [each for each in messages if since <= each["time"] < until]
    counts = Counter(each["type"] for each in within)
    assert (report["objects"], report["stops"]) == (counts["done"], counts["still"])
    assert report["zones"]["path"]["entries"] == counts["enter"]
    assert report["lines"]["gate"] == {"left": counts["cross"], "right": 0}
    rows = np.bincount([each["path"][0][2] for each in within if each["type"] == "done"], minlength=ROWS)
    assert report["heat"] == [[count] * COLUMNS for count in rows]


def test_expired_messages_are_not_counted(stored):
    stored.add(track(seq, time=1000 * seq) for seq in range(10))
    stored.database.execute("DELETE FROM tracks WHERE time < 4000")
    assert find_activity(stored.database, "porch", 0, 9 * DAY).report()["objects"] == 6


def test_the_csv_is_in_local_time_across_a_change_of_the_clocks(stored):
    stored.add([*episode(1, 1711846790, 20, "=cmd"), *episode(2, 1711850000, 1)[:1]])
    later, across = csv.DictReader("".join(episodes_as_csv([stored.find()], "Europe/London")).splitlines())
    assert [across[key] for key in ("start", "end", "utc_offset", "camera")] == [
        "2024-03-31 00:59:50",
        "2024-03-31 02:00:10",
        "UTC+0000",
        "'=cmd",
    ]
    assert (later["utc_offset"], later["end"]) == ("UTC+0100", "")
    for wrong in ("Mars/Olympus", "../../etc/passwd", "Europe", "\0"):
        with pytest.raises(SearchError, match="timezone"):
            episodes_as_csv([], wrong)
