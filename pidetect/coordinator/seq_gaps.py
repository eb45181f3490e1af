"""Follows each camera's event `seq`, to show which events never arrived."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection

from pidetect.mqtt.messages import Event

MAX_GAPS = 100
"""For each camera; the newest are kept."""

Gap = tuple[int, int]
"""The first and the last `seq` of a stretch of missing events."""
_Count = tuple[str, str]
"""A camera and a `series`. Two cameras that share a name count apart."""


def count_event(database: sqlite3.Connection, event: Event, received: float) -> None:
    """Opens or fills the gaps around an event that the history did not have before."""
    count, seq = (event.camera, event.series or ""), event.seq
    known = database.execute(
        "SELECT first, last, last_time FROM counts WHERE (camera, series) = (?, ?)", count
    )
    first, last, last_time = known.fetchone() or (seq, seq - 1, event.time)
    # Without a series, only its time tells a late event from a camera that lost its state and counts afresh.
    may_be_afresh = event.series is None and event.time > last_time

    if seq > last:
        _open(database, count, (last + 1, seq - 1), received)
        last, last_time = seq, event.time
    elif seq < first and not may_be_afresh:
        _open(database, count, (seq + 1, first - 1), received)
        first = seq
    elif not _fill(database, count, seq) and may_be_afresh:
        first, last, last_time = seq, seq, event.time
    database.execute(
        "REPLACE INTO counts VALUES (?, ?, ?, ?, ?, ?)", [*count, first, last, last_time, received]
    )


def gaps_of(database: sqlite3.Connection, cameras: Collection[str]) -> dict[str, list[Gap]]:
    """The gaps of those cameras that have any."""
    rows = database.execute(
        "SELECT camera, first, last FROM gaps WHERE camera IN (SELECT value FROM json_each(?))"
        " ORDER BY received, first",
        [json.dumps(list(cameras), ensure_ascii=False)],
    )
    gaps = defaultdict(list)
    for camera, first, last in rows:
        gaps[camera].append((first, last))
    return gaps


def _open(database: sqlite3.Connection, count: _Count, gap: Gap, received: float) -> None:
    if gap[0] > gap[1]:
        return
    database.execute(
        "INSERT INTO gaps (camera, series, first, last, received) VALUES (?, ?, ?, ?, ?)",
        [*count, *gap, received],
    )
    database.execute(
        "DELETE FROM gaps WHERE rowid IN"
        " (SELECT rowid FROM gaps WHERE camera = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
        [count[0], MAX_GAPS],
    )


def _fill(database: sqlite3.Connection, count: _Count, seq: int) -> bool:
    """Takes a late event out of its gap, if it lies in one."""
    found = database.execute(
        "SELECT rowid, first, last, received FROM gaps"
        " WHERE (camera, series) = (?, ?) AND ? BETWEEN first AND last ORDER BY rowid DESC",
        [*count, seq],
    ).fetchone()
    if found is None:
        return False
    row, first, last, received = found
    database.execute("DELETE FROM gaps WHERE rowid = ?", [row])
    _open(database, count, (first, seq - 1), received)
    _open(database, count, (seq + 1, last), received)
    return True
