"""Counts for a camera's zones and lines, and a heat map of paths.

Each track message is added to sums for its day, its hour and its five minutes. A period is then the few
sums that lie wholly within it, and the messages at its two ends.
"""

import math
import sqlite3
import zlib
from collections import defaultdict

import cv2
import msgspec
import numpy as np

from pidetect.coordinator.queries.tracks import decode_track
from pidetect.mqtt.messages import Track

SPANS = (86400, 3600, 300)
"""Seconds that a sum covers, longest first. Stored, so a change needs a migration."""
ROWS, COLUMNS = 36, 48
"""The heat map's cells. Stored too."""
MAX_COUNTS = 1000
"""Kinds of count in one sum: well above 32 zones and 32 lines."""

_COUNTS = msgspec.msgpack.Decoder(dict[tuple[str, str, str], tuple[int, float]])


class Activity:
    def __init__(self) -> None:
        self.counts: dict[tuple[str, str, str], tuple[int, float]] = {}
        """For a type, a zone or line, and a direction: how many messages, and their durations' sum."""
        self.heat = np.zeros((ROWS, COLUMNS), np.uint32)
        """How many paths pass through each cell."""

    def add_track(self, track: Track) -> None:
        key = (track.type, track.zone or track.line or "", track.direction or "")
        self._count(key, 1, track.duration or 0)
        # A `still` has the path so far, which its `done` will repeat.
        if track.type == "done" and track.path and track.width and track.height:
            cells = np.array(track.path)[:, 1:] * (COLUMNS / track.width, ROWS / track.height)
            corners = np.minimum(cells, (COLUMNS - 1, ROWS - 1)).astype(np.int32)
            path = np.zeros(self.heat.shape, np.uint8)
            # The last corner is repeated, since OpenCV draws nothing for a single point.
            cv2.polylines(path, [np.vstack([corners, corners[-1]])], False, (1,))
            self.heat += path

    def add_sum(self, counts: bytes, heat: bytes) -> None:
        for key, (count, seconds) in _COUNTS.decode(counts).items():
            self._count(key, count, seconds)
        self.heat += np.frombuffer(zlib.decompress(heat), np.uint32).reshape(ROWS, COLUMNS)

    def as_sum(self) -> tuple[bytes, bytes]:
        return msgspec.msgpack.encode(self.counts), zlib.compress(self.heat.tobytes(), 1)

    def report(self) -> dict[str, object]:
        """The answer to `GET /api/activity`."""
        zones: dict[str, dict[str, float | None]] = defaultdict(lambda: {"entries": 0, "mean_stay": None})
        lines: dict[str, dict[str, int]] = defaultdict(lambda: {"left": 0, "right": 0})
        totals = {"done": 0, "still": 0}
        for (kind, name, direction), (count, seconds) in self.counts.items():
            if kind == "enter":
                zones[name]["entries"] = count
            elif kind == "leave":
                zones[name]["mean_stay"] = round(seconds / count, 1)
            elif kind == "cross":
                lines[name][direction] = count
            else:
                totals[kind] += count
        counts = {"objects": totals["done"], "stops": totals["still"], "zones": zones, "lines": lines}
        return counts | {"heat": self.heat.tolist()}

    def _count(self, key: tuple[str, str, str], count: int, seconds: float) -> None:
        if key in self.counts or len(self.counts) < MAX_COUNTS:
            before = self.counts.get(key, (0, 0.0))
            self.counts[key] = before[0] + count, before[1] + seconds


def count_track(database: sqlite3.Connection, track: Track, received: float) -> None:
    """Adds a message that the history did not have before to its sums."""
    own = Activity()
    own.add_track(track)
    addition = own.as_sum()
    for span in SPANS:
        key = [track.camera, span, int(track.time // span * span)]
        query = "SELECT counts, heat FROM activity WHERE (camera, span, time) = (?, ?, ?)"
        activity = Activity()
        for blobs in [*database.execute(query, key), addition]:
            activity.add_sum(*blobs)
        row = [*key, received, *activity.as_sum()]
        database.execute("REPLACE INTO activity VALUES (?, ?, ?, ?, ?, ?)", row)


def find_activity(database: sqlite3.Connection, camera: str, since: float, until: float) -> Activity:
    activity = Activity()

    def add(first: float, last: float, spans: tuple[int, ...]) -> None:
        if first >= last:
            return
        within = "camera = ? AND time >= ? AND time < ?"
        if not spans:
            for (text,) in database.execute(f"SELECT json FROM tracks WHERE {within}", [camera, first, last]):
                activity.add_track(decode_track(text))
            return
        span = spans[0]
        start = min(math.ceil(first / span) * span, last)
        stop = max(math.floor(last / span) * span, start)
        query = f"SELECT counts, heat FROM activity WHERE span = ? AND {within}"
        for blobs in database.execute(query, [span, camera, start, stop]):
            activity.add_sum(*blobs)
        add(first, start, spans[1:])
        add(stop, last, spans[1:])

    # The oldest day's sum also holds messages that have expired, so the period starts at the oldest left.
    (oldest,) = database.execute("SELECT min(time) FROM tracks WHERE camera = ?", [camera]).fetchone()
    if oldest is not None:
        add(max(since, oldest), until, SPANS)
    return activity
