"""Writes the history: each event once, until it expires."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pidetect.coordinator.holes import count_event
from pidetect.coordinator.tables import MIGRATIONS, WHOLE_FRAME
from pidetect.database import open_for_writing
from pidetect.mqtt.messages import Event

SECONDS_PER_DAY = 86400
MAX_AHEAD_SECONDS = 3600
"""An event is filed no later than this after its arrival, or one wrong clock would bury all newer events."""
EXPIRED_AT_ONCE = 2000
"""Rows per table and transaction, so that new events never wait long behind old ones."""


class Arrival(NamedTuple):
    """An event as it reached the coordinator."""

    event: Event
    json: str
    """All of its fields, those that this version does not know included."""
    received: float


class History:
    """Raises `sqlite3.Error` if the disk refuses a change, and then nothing has changed."""

    def __init__(self, path: Path, retention_days: float) -> None:
        self._database = open_for_writing(path, MIGRATIONS)
        self._retention = retention_days * SECONDS_PER_DAY

    def add(self, arrivals: Iterable[Arrival]) -> int:
        """Commits the events together, and returns how many were new."""
        with self._database:
            return sum(self._insert(arrival) for arrival in arrivals)

    def expire(self, now: float) -> bool:
        """Deletes some of what is past its time, and says whether there may be more.

        Age counts from arrival, since a camera's clock can be wrong by years.
        """
        with self._database:
            deleted = [
                self._database.execute(
                    f"DELETE FROM {table} WHERE rowid IN"
                    f" (SELECT rowid FROM {table} WHERE received < ? LIMIT ?)",
                    [now - self._retention, EXPIRED_AT_ONCE],
                ).rowcount
                for table in ("events", "holes", "counts")
            ]
        return EXPIRED_AT_ONCE in deleted

    def close(self) -> None:
        self._database.close()

    def _insert(self, arrival: Arrival) -> bool:
        event, json, received = arrival
        time = min(event.time, received + MAX_AHEAD_SECONDS)
        inserted = self._database.execute(
            "INSERT INTO events (camera, id, zone, type, time, received, json) VALUES (?, ?, ?, ?, ?, ?, ?)"
            " ON CONFLICT (camera, id) DO NOTHING",
            [event.camera, event.id, event.zone or WHOLE_FRAME, event.type, time, received, json],
        )
        if inserted.rowcount:
            count_event(self._database, event, received)
        return bool(inserted.rowcount)
