import csv
import io
import itertools
import json
import random
import sqlite3
from contextlib import closing
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pidetect.coordinator.history import EXPIRED_AT_ONCE, SECONDS_PER_DAY, History
from pidetect.coordinator.holes import MAX_HOLES, holes_of
from pidetect.coordinator.queries.export import events_as_csv
from pidetect.coordinator.queries.search import (
    EventSearch,
    SearchError,
    all_pages,
    find_events,
    parse_search,
    statement,
)
from pidetect.coordinator.recorder import read_arrival
from pidetect.database import StateError, open_for_reading
from tests.support.coordinator import event

NOW = 1_800_000_000.0


class Stored:
    def __init__(self, folder):
        self.path = folder / "history.sqlite3"
        self.history = History(self.path, retention_days=10)

    def add(self, events, received=NOW):
        arrivals = [read_arrival(f"p/{each['camera']}/event", json.dumps(each).encode()) for each in events]
        return self.history.add(arrival._replace(received=received) for arrival in arrivals)

    def all(self, **filters):
        return [
            json.loads(each)
            for page in all_pages(partial(find_events, self.path), EventSearch(**filters))
            for each in page
        ]

    def holes(self, camera="porch"):
        with closing(open_for_reading(self.path)) as database:
            return sorted(holes_of(database, [camera])[camera])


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
def test_holes_are_the_numbers_that_never_came(tmp_path_factory, numbers):
    stored = Stored(tmp_path_factory.mktemp("holes"))
    stored.add([event(seq) for seq in numbers])
    missing = [seq for first, last in stored.holes() for seq in range(first, last + 1)]
    stored.history.close()
    assert missing == sorted(set(range(min(numbers), max(numbers))) - set(numbers))


@pytest.mark.parametrize("first_seen", [1, 500])
def test_a_camera_that_counts_afresh_makes_no_false_hole(stored, first_seen):
    stored.add([event(seq) for seq in range(first_seen, first_seen + 9)])
    stored.add([event(seq, id=f"new{seq}", time=NOW + seq) for seq in (1, 2, 4)])
    assert stored.holes() == [(3, 3)]


def test_an_old_number_under_another_id_is_stored_and_makes_no_false_hole(stored):
    assert stored.add([*map(event, range(1, 9)), event(3, id="other"), event(9)]) == 10
    assert stored.holes() == []


def test_a_clock_that_is_years_ahead_does_not_bury_newer_events(stored):
    ahead = [event(seq, "shed", time=4e9 + seq) for seq in (1, 2)]
    stored.add(ahead, received=NOW - SECONDS_PER_DAY)
    stored.add([event(1, time=NOW)])
    assert stored.all() == [event(1, time=NOW), *ahead[::-1]]


def test_only_the_newest_holes_are_kept(stored):
    stored.add([event(seq) for seq in range(0, 1000, 2)])
    assert stored.holes() == [(seq, seq) for seq in range(1, 999, 2)][-MAX_HOLES:]


def test_age_counts_from_arrival_whatever_the_cameras_clock_says(stored):
    stored.add([event(1, time=NOW), event(3, time=4e9)], received=NOW - 11 * SECONDS_PER_DAY)
    stored.add([event(4, time=0)], received=NOW - 9 * SECONDS_PER_DAY)
    assert not stored.history.expire(NOW)
    assert stored.all() == [event(4, time=0)]
    assert stored.holes() == []


def test_a_backlog_expires_in_steps(stored):
    stored.add([event(seq) for seq in range(EXPIRED_AT_ONCE + 5)], received=0)
    assert len(stored.all()) == EXPIRED_AT_ONCE + 5
    assert [stored.history.expire(NOW) for _ in range(2)] == [True, False]
    assert stored.all() == []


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
