"""A full outbox, sent to Mosquitto and then fetched by a new coordinator: `python -m benchmarks.outbox`."""

import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.tables import print_row, print_table
from pidetect.node.uplink.outbox import Outbox
from pidetect.node.uplink.outbox_queue import MAX_MESSAGES
from pidetect.scene.observation import SceneEvent, TrackEvent
from tests.support.broker import Mosquitto, wait_until
from tests.support.coordinator import Coordinator
from tests.support.daemon import RiggedDaemon

BOX = (300, 120, 44, 120)
TIMEOUT_SECONDS = 600


def fill(state_dir):
    """Visits in which one object enters a zone, crosses a line, leaves, and has the longest path."""
    with closing(Outbox(state_dir, "porch", "0123456789ab")) as outbox:
        for visit in range(MAX_MESSAGES // 4):
            now = time.time() - 100 * visit
            for zone in (None, "path"):
                outbox.add_events([SceneEvent("start", now, 0, zone, visit)])
                outbox.add_events([SceneEvent("end", now + 5, 75, zone, visit, 5.0, "quiet")])
            path = tuple((now + step / 10, 100 + 9 * step, 300) for step in range(48))
            details = {
                "enter": {"zone": "path"},
                "cross": {"line": "gate", "direction": "left"},
                "leave": {"zone": "path", "duration": 4.0},
                "done": {"duration": 5.0, "path": path, "outline": tuple(point[1:] for point in path[:32])},
            }
            tracks = (TrackEvent(kind, now, 0, visit, visit, BOX, **more) for kind, more in details.items())
            outbox.add_tracks(tracks, (480, 640))
        outbox.save()
        return outbox.path


def seconds_until(condition):
    began = time.monotonic()
    wait_until(lambda: condition() or time.sleep(0.2), timeout=TIMEOUT_SECONDS)
    return f"{time.monotonic() - began:.1f}"


def main():
    with tempfile.TemporaryDirectory() as folder, Mosquitto(folder) as broker:
        print_table([f"{MAX_MESSAGES:,} events and as many track messages", ""])
        path = fill(Path(folder, "camera/state"))
        print_row("MB on the card", f"{path.stat().st_size / 1e6:.0f}")
        with RiggedDaemon(Path(folder, "camera"), broker.port, period=1 / 15) as daemon:
            daemon.wait_for_status(lambda status: status["frames"])
            memory = daemon.usage()[0]
            print_row("seconds to send them", seconds_until(lambda: not daemon.status()["queued_tracks"]))
            with Coordinator(broker, folder) as coordinator:
                whole = {"stored_events": MAX_MESSAGES, "stored_tracks": MAX_MESSAGES}.items()
                print_row(
                    "seconds to fetch and store them",
                    seconds_until(lambda: whole <= coordinator.get("health").items()),
                )
            print_row("MB by which the daemon grew", f"{(daemon.usage()[0] - memory) / 1000:.1f}")


if __name__ == "__main__":
    main()
