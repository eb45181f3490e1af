"""Writes the history: each event and track message once, until it expires."""

import sqlite3
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pidetect.coordinator.arrival import Arrival
from pidetect.coordinator.queries.activity import count_track
from pidetect.coordinator.seq_gaps import count_event
from pidetect.coordinator.tables import MIGRATIONS, WHOLE_FRAME
from pidetect.database import RunningClock, open_for_writing
from pidetect.mqtt.messages import Event, Track

SECONDS_PER_DAY = 86400
MAX_AHEAD_SECONDS = 3600
"""An event is filed no later than this after the present, or one wrong clock would bury all newer events."""
ROWS_AT_ONCE = 2000
"""Expired or refiled in one transaction for each table, so that new events never wait long."""
CLOCK_SAVE_SECONDS = 600
"""While nothing else is written. It is the most that a crash can add to a row's life."""
EXPIRING = ("events", "tracks", "activity", "gaps", "counts")
"""The tables that have `received`."""


class FetchCursor(NamedTuple):
    """How far a camera's outbox has been fetched."""

    camera: str
    topic: str
    cursor: str | None


class History:
    """Raises `sqlite3.Error` if the disk refuses a change, and then nothing has changed."""

    def __init__(self, path: Path, retention_days: float) -> None:
        self._database = open_for_writing(path, MIGRATIONS)
        self._retention = retention_days * SECONDS_PER_DAY
        self._clock = RunningClock(self._database)
        self._clock_saved = self._clock.now()

    def add(self, arrivals: Iterable[Arrival], cursors: Iterable[FetchCursor] = ()) -> list[bool]:
        """Commits them together, and says of each whether it was new."""
        with self._database:
            new = [self._insert(arrival) for arrival in arrivals]
            self._database.executemany("REPLACE INTO cursors VALUES (?, ?, ?)", cursors)
            self._save_clock()
        return new

    def cursor(self, camera: str, topic: str) -> str | None:
        query = "SELECT (SELECT cursor FROM cursors WHERE camera = ? AND topic = ?)"
        cursor: str | None = self._database.execute(query, [camera, topic]).fetchone()[0]
        return cursor

    def maintain(self) -> bool:
        """Expires some old rows and refiles some early ones. True if there may be more.

        Age counts from arrival, on the running clock, since any wall clock can be wrong by years.
        """
        now = self._clock.now()
        with self._database as database:
            changed = [
                database.execute(
                    f"DELETE FROM {table} WHERE rowid IN"
                    f" (SELECT rowid FROM {table} WHERE received < ? LIMIT ?)",
                    [now - self._retention, ROWS_AT_ONCE],
                ).rowcount
                for table in EXPIRING
            ]
            # An event that seemed far ahead takes its own time once our clock, slow perhaps, gets there.
            refiled = database.execute(
                "UPDATE events SET time = camera_time, camera_time = NULL WHERE number IN"
                " (SELECT number FROM events WHERE camera_time <= ? LIMIT ?)",
                [time.time() + MAX_AHEAD_SECONDS, ROWS_AT_ONCE],
            )
            if now - self._clock_saved >= CLOCK_SAVE_SECONDS:
                self._save_clock()
        return ROWS_AT_ONCE in (*changed, refiled.rowcount)

    def close(self) -> None:
        with suppress(sqlite3.Error), self._database:
            self._save_clock()
        self._database.close()

    def _save_clock(self) -> None:
        self._clock.save()
        self._clock_saved = self._clock.now()

    def _insert(self, arrival: Arrival) -> bool:
        message, now = arrival.message, self._clock.now()
        table = "events" if isinstance(message, Event) else "tracks"
        stored = f"SELECT 1 FROM {table} WHERE camera IN (?, ?) AND id = ?"
        if self._database.execute(stored, [message.camera, arrival.former_name, message.id]).fetchone():
            return False
        row = [message.camera, message.id, message.zone or WHOLE_FRAME, message.type, now, arrival.json]
        columns = "camera, id, zone, type, received, json, time"
        if isinstance(message, Track):
            self._database.execute(
                f"INSERT INTO tracks ({columns}, episode, object) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [*row, message.time, message.episode, message.object],
            )
            count_track(self._database, message, now)
            return True
        filed = min(message.time, arrival.received + MAX_AHEAD_SECONDS)
        self._database.execute(
            f"INSERT INTO events ({columns}, camera_time) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [*row, filed, message.time if filed < message.time else None],
        )
        if not arrival.former_name:
            count_event(self._database, message, now)
        return True
