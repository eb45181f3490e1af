import csv
import io
import itertools
import json
import random
import sqlite3
import time
from contextlib import closing
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pidetect.coordinator.arrival import read_arrival, read_fetched
from pidetect.coordinator.history import ROWS_AT_ONCE, SECONDS_PER_DAY, History
from pidetect.coordinator.queries.export import events_as_csv
from pidetect.coordinator.queries.search import (
    EventSearch,
    SearchError,
    all_pages,
    find_events,
    parse_search,
    statement,
)
from pidetect.coordinator.seq_gaps import MAX_GAPS, gaps_of
from pidetect.database import StateError, open_for_reading
from pidetect.mqtt.messages import LATEST_TIME
from tests.support.coordinator import event, track
from tests.support.released import restore

NOW = 1_800_000_000.0


class Stored:
    def __init__(self, folder):
        self.path = folder / "history.sqlite3"
        self.history = History(self.path, retention_days=10)

    def add(self, events, received=NOW):
        arrivals = [read_arrival(f"p/{each['camera']}/event", json.dumps(each).encode()) for each in events]
        return sum(self.history.add(arrival._replace(received=received) for arrival in arrivals))

    def all(self, **filters):
        return [
            json.loads(each)
            for page in all_pages(partial(find_events, self.path), EventSearch(**filters))
            for each in page
        ]

    def gaps(self, camera="porch"):
        with closing(open_for_reading(self.path)) as database:
            return sorted(gaps_of(database, [camera])[camera])


@pytest.fixture
def stored(tmp_path):
    stored = Stored(tmp_path)
    yield stored
    stored.history.close()


def test_an_id_is_stored_once_for_each_camera(stored):
    assert stored.add([event(1), event(1), event(1, "shed")]) == 2
    assert stored.add([event(1, frame=999)]) == 0
    assert stored.all() == [event(1, "shed"), event(1)]


FILTERS = [
    {
        key: value
        for key, value in zip(("camera", "zone", "type", "since", "until"), values, strict=True)
        if value
    }
    for values in itertools.product([None, "a"], [None, "path"], [None, "end"], [None, 4.0], [None, 15.0])
]


def test_every_filter_pages_like_a_sorted_list(stored):
    choose = random.Random(1).choice
    kinds, zones = ["start", "end", "scene_change"], [None, "path", "lawn"]
    events = [
        event(seq, choose("ab"), type=choose(kinds), zone=choose(zones), time=choose(range(20)))
        for seq in range(300)
    ]
    stored.add(events)
    newest_first = sorted(events, key=lambda each: (each["time"], each["seq"]), reverse=True)

    for filters in FILTERS:
        found, cursor = [], None
        while not found or cursor:
            page, cursor = find_events(stored.path, EventSearch(**filters, limit=7, cursor=cursor))
            found += map(json.loads, page)
        assert found == [
            each
            for each in newest_first
            if all(each[key] == filters.get(key, each[key]) for key in ("camera", "zone", "type"))
            and filters.get("since", 0) <= each["time"] < filters.get("until", 99)
        ]
    assert stored.all(whole_frame=True) == [each for each in newest_first if each["zone"] is None]


@pytest.mark.parametrize("filters", FILTERS)
def test_every_filter_is_a_seek_in_an_index(stored, filters):
    search = EventSearch(**filters, cursor="9.5_3")
    sql, values = statement(search, search.types, "json FROM events")
    with closing(open_for_reading(stored.path)) as database:
        steps = [row[-1] for row in database.execute(f"EXPLAIN QUERY PLAN {sql}", values)]
    seeks = [step for step in steps if "events" in step]
    assert seeks
    assert not any("TEMP" in step for step in steps)
    for seek in seeks:
        assert all(f"{key}=?" in seek for key in {"type", *filters} - {"since", "until"}), seek
        assert "time<?" in seek or "(time,number)<" in seek.replace("rowid", "number"), seek


@pytest.mark.parametrize(
    "parameters",
    [
        {"limit": "0"},
        {"limit": "1001"},
        {"limit": "many"},
        {"since": "nan"},
        {"until": "teatime"},
        {"cursor": "1_" + "9" * 30},
        {"type": "start' OR 1=1"},
        {"camra": "porch"},
        {"zone": "path", "whole_frame": "true"},
    ],
)
def test_wrong_parameters_are_named(parameters):
    with pytest.raises(SearchError, match=next(iter(parameters))):
        parse_search(parameters, EventSearch)


@pytest.mark.parametrize(
    "text", ["1798872000", "2027-01-02T06:40:00Z", "2027-01-02 07:40+01:00", "2027-01-02T06:40"]
)
def test_times_may_be_numbers_or_dates(text):
    assert parse_search({"since": text, "camera": ""}, EventSearch) == EventSearch(since=1798872000)


@settings(max_examples=40)
@given(st.lists(st.integers(1, 30), min_size=1, max_size=25))
def test_gaps_are_the_numbers_that_never_came(tmp_path_factory, numbers):
    stored = Stored(tmp_path_factory.mktemp("gaps"))
    stored.add([event(seq) for seq in numbers])
    missing = [seq for first, last in stored.gaps() for seq in range(first, last + 1)]
    stored.history.close()
    assert missing == sorted(set(range(min(numbers), max(numbers))) - set(numbers))


@pytest.mark.parametrize("first_seen", [1, 500])
def test_a_camera_that_counts_afresh_makes_no_false_gap(stored, first_seen):
    stored.add([event(seq) for seq in range(first_seen, first_seen + 9)])
    stored.add([event(seq, id=f"new{seq}", time=NOW + seq) for seq in (1, 2, 4)])
    assert stored.gaps() == [(3, 3)]


def test_an_old_number_under_another_id_is_stored_and_makes_no_false_gap(stored):
    assert stored.add([*map(event, range(1, 9)), event(3, id="other"), event(9)]) == 10
    assert stored.gaps() == []


def test_a_clock_that_is_years_ahead_does_not_bury_newer_events(stored):
    ahead = [event(seq, "shed", time=4e9 + seq) for seq in (1, 2)]
    stored.add(ahead, received=NOW - SECONDS_PER_DAY)
    stored.add([event(1, time=NOW)])
    assert stored.all() == [event(1, time=NOW), *ahead[::-1]]


def test_only_the_newest_gaps_are_kept(stored):
    stored.add([event(seq) for seq in range(0, 1000, 2)])
    assert stored.gaps() == [(seq, seq) for seq in range(1, 999, 2)][-MAX_GAPS:]


pixels, times = st.sampled_from([0, 1, 8192]), st.sampled_from([0, 1e-9, NOW, LATEST_TIME])


@given(
    st.fixed_dictionaries(
        {"type": st.sampled_from(["enter", "leave", "cross", "still", "done"]), "time": times},
        optional={
            "episode": st.sampled_from([None, 0, 2**53, "\0'"]),
            "object": st.sampled_from([0, 2**53]),
            "box": st.tuples(pixels, pixels, pixels, pixels),
            "duration": st.sampled_from([None, 0, 1e12]),
            "path": st.lists(st.tuples(times, pixels, pixels), max_size=3),
            **dict.fromkeys(["width", "height"], st.sampled_from([None, 1, 8192])),
            **dict.fromkeys(["zone", "line", "direction"], st.sampled_from([None, "a", "🦊'"])),
        },
    )
)
@settings(max_examples=60)
def test_any_track_message_that_the_schema_allows_is_stored(tmp_path_factory, fields):
    with closing(History(tmp_path_factory.mktemp("tracks") / "history", 1)) as history:
        arrival = read_arrival("p/porch/track", json.dumps(track() | fields).encode())
        assert history.add([arrival, arrival]) == [True, False]


def test_two_cameras_with_one_name_make_no_false_gap(stored):
    for seq in (300, 3, 301, 4, 6):
        stored.add([event(seq, series="old" if seq >= 300 else "new", time=NOW)])
    assert stored.gaps() == [(5, 5)]


def test_what_a_camera_sent_under_its_former_name_is_stored_once(stored):
    stored.add([event(7)])
    fetched = [read_fetched("shed", "event", json.dumps(event(seq)).encode()) for seq in (7, 9)]
    assert stored.history.add(fetched) == [False, True]
    stored.add([event(1, "shed")])
    assert (stored.all(), stored.gaps("shed")) == ([event(9, "shed"), event(7), event(1, "shed")], [])


@pytest.fixture
def clocks(monkeypatch):
    """`clocks(wall, running)` sets the wall clock, and lets that many more days of running pass."""
    monotonic, passed = time.monotonic, [0]
    monkeypatch.setattr(time, "monotonic", lambda: monotonic() + sum(passed) * SECONDS_PER_DAY)

    def set_clocks(wall=NOW, running=0):
        monkeypatch.setattr(time, "time", lambda: wall)
        passed.append(running)

    return set_clocks


def test_age_counts_from_arrival_whatever_the_cameras_clock_says(clocks, stored):
    stored.add([event(1, time=NOW), event(3, time=4e9)])
    clocks(running=2)
    stored.add([event(4, time=0)])
    clocks(running=9)
    assert not stored.history.maintain()
    assert stored.all() == [event(4, time=0)]
    assert stored.gaps() == []


def test_age_adds_up_across_restarts(clocks, stored, tmp_path):
    stored.add([event(1)])
    for left in (1, 0):
        clocks(running=6)
        stored.history.close()
        stored.history = History(stored.path, retention_days=10)
        stored.history.maintain()
        assert len(stored.all()) == left


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from([-400, -2, 0, 2, 400]), st.booleans()), min_size=1, max_size=6))
def test_no_step_of_our_clock_deletes_or_misfiles_anything(tmp_path_factory, steps):
    stored, events = Stored(tmp_path_factory.mktemp("steps")), []
    with pytest.MonkeyPatch.context() as patch:
        for days, restarts in [*steps, (0, False)]:
            patch.setattr(time, "time", lambda days=days: NOW + days * SECONDS_PER_DAY)
            if restarts:
                stored.history.close()
                stored.history = History(stored.path, retention_days=10)
            events.append(event(len(events) + 1, time=NOW + len(events)))
            stored.add(events[-1:], received=time.time())
            stored.history.maintain()
    assert [stored.all(since=each["time"], until=each["time"] + 1) for each in events] == [
        [each] for each in events
    ]
    stored.history.close()


def test_a_backlog_expires_in_steps(clocks, stored):
    stored.add([event(seq) for seq in range(ROWS_AT_ONCE + 5)])
    clocks(running=11)
    assert [stored.history.maintain() for _ in range(2)] == [True, False]
    assert stored.all() == []


def test_a_history_of_the_first_release_opens_whole(clocks, tmp_path):
    with closing(sqlite3.connect(restore("history", tmp_path / "history.sqlite3"))) as database:
        released = [json.loads(text) for (text,) in database.execute("SELECT json FROM events")]
    stored = Stored(tmp_path)
    clocks(wall=NOW + 400 * SECONDS_PER_DAY)
    stored.history.maintain()
    # The shed's event had been misfiled by a slow clock.
    assert stored.all() == sorted(released, key=lambda each: each["time"], reverse=True)
    assert stored.gaps() == [(3, 4)]
    stored.add([event(4), event(10, time=NOW)])
    assert stored.gaps() == [(3, 3), (9, 9)]
    stored.history.close()


def test_a_newer_or_broken_file_is_refused_and_left_alone(tmp_path):
    newer, broken = tmp_path / "newer", tmp_path / "broken"
    with closing(sqlite3.connect(newer)) as database:
        database.execute("PRAGMA user_version = 99")
    broken.write_bytes(b"not a database" * 100)
    for path, cause in ((newer, "newer pidetect"), (broken, "not a database")):
        before = path.read_bytes()
        with pytest.raises(StateError, match=cause):
            History(path, 1)
        assert path.read_bytes() == before


def test_names_stay_text_in_a_csv_file():
    hostile = event(1, "=HYPERLINK(1)", zone='a,"b";=c', reason="\t@x\r\n-y", id="+1", time=0)
    (row,) = csv.DictReader(io.StringIO("".join(events_as_csv([[json.dumps(hostile)]])), newline=""))
    assert (row["camera"], row["zone"], row["id"]) == ("'=HYPERLINK(1)", 'a,"b";=c', "'+1")
    assert row["reason"] == "'\t@x\r\n-y"
    assert row["utc"] == "1970-01-01T00:00:00.000+00:00"
