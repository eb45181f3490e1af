"""How fast the API answers at a million episodes: `python -m benchmarks.coordinator_history [FOLDER]`.

The history takes minutes to build, and 4 GB. Name a folder to keep it there for the next run.
"""

import json
import random
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import closing
from functools import cache
from pathlib import Path

import msgspec

from benchmarks.tables import print_row, print_table
from pidetect.coordinator.hub import HISTORY_FILE
from pidetect.coordinator.queries.activity import SPANS, Activity
from pidetect.coordinator.tables import MIGRATIONS
from pidetect.database import migrate
from pidetect.mqtt.messages import Track
from tests.support.broker import Listener, Mosquitto
from tests.support.coordinator import Coordinator, announce, event, track

EPISODES = 1_000_000
CAMERAS = 500
DAY = 86400
FIRST_TIME = 1_700_000_000
SECONDS_APART = 30
ROUNDS = 9

LAST_TIME = FIRST_TIME + EPISODES * SECONDS_APART
MIDDLE = (FIRST_TIME + LAST_TIME) // 2 + 7
ONE_DAY = f"since={MIDDLE}&until={MIDDLE + DAY}"
ALL_YEAR = f"since={FIRST_TIME + 7}&until={LAST_TIME - 7}"
QUERIES = {
    "events: the newest 1,000": "api/events?limit=1000",
    "events: camera, zone and time": f"api/events?camera=camera0&zone=path&until={MIDDLE}&limit=1000",
    "events: a rare type": "api/events?camera=camera0&type=scene_change&limit=1000",
    "episodes: the newest 100": "api/episodes",
    "episodes: the newest 1,000": "api/episodes?limit=1000",
    "episodes: one day, long ago": f"api/episodes?{ONE_DAY}&limit=1000",
    "episodes: a quiet camera's one day": f"api/episodes?camera=camera7&{ONE_DAY}",
    "episodes: a zone that the busiest camera lacks": f"api/episodes?camera=camera0&zone=lawn&{ALL_YEAR}",
    "episodes: a page half a million back": f"api/episodes?cursor={MIDDLE}_1&limit=1000",
    "episodes: 200 with their tracks": f"api/episodes?tracks=true&limit=200&type=all&until={MIDDLE}",
    "episodes: one, to replay": f"api/episodes/{EPISODES // 2 + 1}",
    "lanes: a day": f"api/lanes?type=all&{ONE_DAY}",
    "lanes: the year": f"api/lanes?type=all&{ALL_YEAR}",
    "activity: the busiest camera's day": f"api/activity?camera=camera0&{ONE_DAY}",
    "activity: its year": f"api/activity?camera=camera0&{ALL_YEAR}",
    "places": "api/places",
    "cameras": "api/cameras",
    "metrics": "metrics",
}

# Half are of one camera. A third are in a zone, and one in a thousand is followed by a scene change.
PLAN = f"""
CREATE TEMP TABLE plan AS
WITH RECURSIVE numbers (n) AS (VALUES (0) UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < {EPISODES})
SELECT n, 'camera' || iif(n % 2, n / 2 % {CAMERAS}, 0) AS camera, iif(n % 3, '', 'path') AS zone,
    {FIRST_TIME} + n * {SECONDS_APART} AS start FROM numbers
"""
FILLED_IN = """json_set(:json, '$.camera', camera, '$.id', :type || n, '$.seq', n, '$.episode', 'p' || n,
    '$.time', start + :delay, '$.zone', nullif({zone}, ''))"""


def walk(dice):
    """The messages of one object that crosses the frame."""
    first, last = dice.randrange(480), dice.randrange(480)
    path = [[FIRST_TIME + step / 3, 20 * step, first + (last - first) * step // 32] for step in range(32)]
    outline = [[dice.randrange(640), dice.randrange(480)] for _ in range(24)]
    return [
        track(type="enter", zone="path"),
        track(type="cross", line="gate", direction="left"),
        track(duration=12, path=path, outline=outline, width=640, height=480),
    ]


@cache
def sum_of(walks):
    activity, dice = Activity(), random.Random(walks)
    for _ in range(walks):
        for message in walk(dice):
            activity.add_track(msgspec.convert(message, Track))
    return activity.as_sum()


def add_events(database):
    kinds = [
        (event(objects=[{"id": 1, "box": [0, 0, 9, 9]}]), 0, "true"),
        (event(type="end", duration=12, reason="quiet"), 12, "true"),
        (event(type="scene_change"), 13, "n % 1000 = 10 AND zone = ''"),
    ]
    for message, delay, condition in kinds:
        filled = FILLED_IN.format(zone="zone")
        database.execute(
            "INSERT INTO events SELECT NULL, camera, :type || n, zone, :type, start + :delay, :now,"
            f" json_replace({filled}, '$.objects[0].id', n) FROM plan WHERE {condition}",
            {"json": json.dumps(message), "type": message["type"], "delay": delay, "now": time.time()},
        )


def add_tracks(database):
    for delay, message in enumerate(walk(random.Random(1)), 1):
        values = {"json": json.dumps(message), "type": message["type"], "delay": delay, "now": time.time()}
        database.execute(
            "INSERT INTO tracks (camera, id, zone, type, time, received, json, episode, object)"
            " SELECT camera, :type || n, :zone, :type, start + :delay, :now,"
            f" json_set({FILLED_IN.format(zone=':zone')}, '$.object', n), 'p' || n, n FROM plan",
            values | {"zone": message.get("zone", "")},
        )
    database.create_function("sum_of", 2, lambda walks, part: sum_of(walks)[part])
    for span in SPANS:
        database.execute(
            "INSERT INTO activity SELECT camera, ?1, start / ?1 * ?1 AS time, ?2,"
            " sum_of(count(*), 0), sum_of(count(*), 1) FROM plan GROUP BY camera, time",
            [span, time.time()],
        )


def build(path):
    """The events go into a history of the first version, so that its upgrade is timed too."""
    with closing(sqlite3.connect(path)) as database:
        database.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF")
        migrate(database, path, MIGRATIONS[:1])
        database.execute(PLAN)
        add_events(database)
        start = time.process_time()
        migrate(database, path, MIGRATIONS)
        print(f"Upgrading {2 * EPISODES:,} events took {time.process_time() - start:.0f} s of CPU.")
        add_tracks(database)
        database.commit()


def timed(coordinator, path):
    """The coordinator's CPU time and the wall time, in ms, and the answer's size in kB."""
    clock = (~coordinator.process.pid << 3) | 2  # Linux's id for that process's CPU clock.
    cpu, wall = time.clock_gettime(clock), time.perf_counter()
    answer = coordinator.fetch(f"/{path}")
    assert answer.status == 200, answer.body
    return (
        1000 * (time.clock_gettime(clock) - cpu),
        1000 * (time.perf_counter() - wall),
        len(answer.body) / 1000,
    )


def main():
    with tempfile.TemporaryDirectory() as scratch, Mosquitto(scratch) as broker:
        coordinator = Coordinator(broker, sys.argv[1] if sys.argv[1:] else scratch)
        path = Path(coordinator.state_dir, HISTORY_FILE)
        if not path.exists():
            coordinator.state_dir.mkdir()
            build(path)
        with coordinator, Listener(broker, "none") as client:
            for name in map("camera{}".format, range(CAMERAS)):
                announce(client, name)
                client.publish(f"pidetect/{name}/motion", "ON")
            coordinator.wait_for_camera(name, motion=True)
            print_table(["query over HTTP", "kB", "CPU ms, median", "CPU ms, worst", "wall ms, median"])
            for name, query in QUERIES.items():
                cpu, wall, sizes = zip(*(timed(coordinator, query) for _ in range(ROUNDS)), strict=True)
                figures = (sizes[0], statistics.median(cpu), max(cpu), statistics.median(wall))
                print_row(name, *(f"{figure:.0f}" for figure in figures))
        print(f"\nOn disk: {path.stat().st_size / EPISODES:.0f} bytes an episode, with its tracks.")


if __name__ == "__main__":
    main()
