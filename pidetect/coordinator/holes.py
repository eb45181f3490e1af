"""Follows each camera's event `seq`, to show which events never arrived."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection

from pidetect.mqtt.messages import Event

MAX_HOLES = 100
"""For each camera; the newest are kept."""

Hole = tuple[int, int]
"""The first and the last `seq` of a stretch of missing events."""


def count_event(database: sqlite3.Connection, event: Event, received: float) -> None:
    """Opens or fills the holes around an event that the history did not have before."""
    camera, seq = event.camera, event.seq
    known = database.execute("SELECT first, last, last_time FROM counts WHERE camera = ?", [camera])
    first, last, last_time = known.fetchone() or (seq, seq - 1, event.time)

    if seq > last:
        _open(database, camera, (last + 1, seq - 1), received)
        last, last_time = seq, event.time
    elif seq < first and event.time <= last_time:
        _open(database, camera, (seq + 1, first - 1), received)
        first = seq
    elif not _fill(database, camera, seq) and event.time > last_time:
        # A later event with a used number: the camera lost its state and counts afresh.
        first, last, last_time = seq, seq, event.time
    database.execute("REPLACE INTO counts VALUES (?, ?, ?, ?, ?)", [camera, first, last, last_time, received])


def holes_of(database: sqlite3.Connection, cameras: Collection[str]) -> dict[str, list[Hole]]:
    """The holes of those cameras that have any."""
    rows = database.execute(
        "SELECT camera, first, last FROM holes WHERE camera IN (SELECT value FROM json_each(?))"
        " ORDER BY received, first",
        [json.dumps(list(cameras), ensure_ascii=False)],
    )
    holes = defaultdict(list)
    for camera, first, last in rows:
        holes[camera].append((first, last))
    return holes


def _open(database: sqlite3.Connection, camera: str, hole: Hole, received: float) -> None:
    first, last = hole
    if first > last:
        return
    database.execute("INSERT INTO holes VALUES (?, ?, ?, ?)", [camera, first, last, received])
    database.execute(
        "DELETE FROM holes WHERE rowid IN"
        " (SELECT rowid FROM holes WHERE camera = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
        [camera, MAX_HOLES],
    )


def _fill(database: sqlite3.Connection, camera: str, seq: int) -> bool:
    """Takes a late event out of its hole, if it lies in one."""
    found = database.execute(
        "SELECT rowid, first, last, received FROM holes WHERE camera = ? AND ? BETWEEN first AND last"
        " ORDER BY rowid DESC",
        [camera, seq],
    ).fetchone()
    if found is None:
        return False
    row, first, last, received = found
    database.execute("DELETE FROM holes WHERE rowid = ?", [row])
    _open(database, camera, (first, seq - 1), received)
    _open(database, camera, (seq + 1, last), received)
    return True
