"""How fast the API answers at a million events: `python -m benchmarks.coordinator_history`."""

import json
import random
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.tables import print_row, print_table
from pidetect.coordinator.arrival import read_arrival
from pidetect.coordinator.history import History
from pidetect.coordinator.hub import HISTORY_FILE
from tests.support.broker import Mosquitto
from tests.support.coordinator import Coordinator, event

EVENTS = 1_000_000
CAMERAS = 50
FIRST_TIME = 1_700_000_000
SECONDS_APART = 5
ROUNDS = 15

MIDDLE = FIRST_TIME + EVENTS * SECONDS_APART // 2
QUERIES = {
    "the newest 100": "",
    "the newest 1,000": "limit=1000",
    "one camera": "camera=camera7&limit=1000",
    "one zone": "zone=path&limit=1000",
    "one day, long ago": f"since={MIDDLE}&until={MIDDLE + 86400}&limit=1000",
    "camera, zone and time": f"camera=camera7&zone=path&until={MIDDLE}&limit=1000",
    "a rare type on the busiest camera": "camera=camera0&type=scene_change&limit=1000",
    "a zone that the busiest camera lacks": "camera=camera0&zone=lawn&limit=1000",
    "a page half a million events back": f"cursor={MIDDLE}_{EVENTS // 2}&limit=1000",
}


def arrivals():
    """Half of them from one camera, with a scene change in a thousand."""
    dice = random.Random(1)
    counts = [0] * CAMERAS
    for number in range(EVENTS):
        camera = dice.choice([0, dice.randrange(CAMERAS)])
        counts[camera] += 1
        fields = event(
            counts[camera],
            f"camera{camera}",
            time=FIRST_TIME + number * SECONDS_APART,
            type="scene_change" if dice.random() < 0.001 else dice.choice(["start", "end"]),
            zone=dice.choice([None, "path", "lawn" if camera else None]),
        )
        yield read_arrival(f"pidetect/camera{camera}/event", json.dumps(fields).encode())


def timed(coordinator, path):
    start = time.perf_counter()
    answer = coordinator.fetch(path)
    assert answer.status == 200
    return time.perf_counter() - start, answer


def main():
    with tempfile.TemporaryDirectory() as folder, Mosquitto(folder) as broker:
        coordinator = Coordinator(broker, folder)
        coordinator.state_dir.mkdir()
        path = Path(coordinator.state_dir, HISTORY_FILE)
        history = History(path, retention_days=365)
        history.add(arrivals())
        history.close()

        print_table(["query over HTTP", "events", "median ms", "worst ms"])
        with coordinator:
            for name, query in QUERIES.items():
                rounds = [timed(coordinator, f"/api/events?{query}") for _ in range(ROUNDS)]
                times = [1000 * seconds for seconds, _ in rounds]
                found = len(rounds[0][1].json)
                print_row(name, f"{found:,}", f"{statistics.median(times):.1f}", f"{max(times):.1f}")
            seconds, answer = timed(coordinator, "/api/events.csv")
        assert answer.body.count(b"\n") == EVENTS + 1
        print(f"\nAll as CSV: {seconds:.1f} s. On disk: {path.stat().st_size / EVENTS:.0f} bytes an event.")


if __name__ == "__main__":
    main()
