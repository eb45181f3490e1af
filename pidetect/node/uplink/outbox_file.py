"""The outbox on disk: one SQLite file for each camera name, used by one daemon at a time."""

import fcntl
import os
import sqlite3
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from pidetect.database import RunningClock, migrate

CACHE_KIB = 128
"""SQLite's page cache. Rows are seldom read twice."""
BUSY_SECONDS = 0.1
"""The wait for someone who is looking at the file with another program."""

_WAITING_EVENTS = """
CREATE TABLE events (position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, entry BLOB NOT NULL);
CREATE TABLE ledger (only INTEGER PRIMARY KEY CHECK (only = 1), entry BLOB NOT NULL);
"""
# It reads no event, so a damaged one cannot stop it. `sent_at` is on the running clock.
_TRACKS_AND_SENT_MESSAGES = f"""
{RunningClock.migration()}
CREATE TABLE tracks (
    position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, entry BLOB NOT NULL, checksum INTEGER, sent_at REAL
);
ALTER TABLE events ADD COLUMN checksum INTEGER;
ALTER TABLE events ADD COLUMN sent_at REAL;
ALTER TABLE ledger ADD COLUMN checksum INTEGER;
UPDATE ledger SET entry = json_set(CAST(entry AS TEXT), '$.events', json(CAST(entry AS TEXT)))
    WHERE json_valid(CAST(entry AS TEXT));
"""
MIGRATIONS = [_WAITING_EVENTS, _TRACKS_AND_SENT_MESSAGES]


class DamagedFileError(sqlite3.DatabaseError):
    """For damage that SQLite does not report as such."""

    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


class EncodedEntry(NamedTuple):
    id: str
    entry: bytes


class Changes(NamedTuple):
    """What a table lacks, by position."""

    first: int
    """Rows before this go."""
    rows: Mapping[int, EncodedEntry]
    sent: range


class Span(NamedTuple):
    """A table's positions: the first, the last that was sent, and the last."""

    first: int
    sent: int
    last: int


class OutboxFile:
    """Opening and writing may raise OSError or sqlite3.Error. A row that is damaged reads as None."""

    def __init__(self, path: Path) -> None:
        self._path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        self._lock = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_CLOEXEC, 0o660)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._connect()
        except BaseException:
            os.close(self._lock)
            raise

    @property
    def is_deleted(self) -> bool:
        """Its rows can be read until it is closed."""
        return not (self._path.exists() and os.path.samestat(self._path.stat(), os.fstat(self._lock)))

    def ledger(self) -> bytes | None:
        return self._read("ledger", 1)

    def entry(self, table: str, position: int) -> bytes | None:
        return self._read(table, position)

    def span(self, table: str) -> Span | None:
        """What the rows themselves say, for when the ledger does not."""
        first, last = self._database.execute(
            f"SELECT (SELECT min(position) FROM {table}), (SELECT max(position) FROM {table})"
        ).fetchone()
        sent = None
        with suppress(sqlite3.DatabaseError):
            query = f"SELECT max(position) FROM {table} WHERE sent_at IS NOT NULL"
            (sent,) = self._database.execute(query).fetchone()
        return None if first is None else Span(first, sent or first - 1, last)

    def first_to_keep(self, table: str, seconds: float) -> int | None:
        """The position of the first row that was not sent over `seconds` ago."""
        query = f"SELECT (SELECT position FROM {table} WHERE sent_at IS NULL OR sent_at >= ? LIMIT 1)"
        position: int | None = self._database.execute(query, [self._clock.now() - seconds]).fetchone()[0]
        return position

    def write(self, ledger: bytes, changes: Mapping[str, Changes]) -> None:
        """All or nothing, and safe from a power cut once it returns."""
        if not self._is_writable:  # SQLite never writes to a file that was read-only when it was opened.
            self._connect()
        with self._database as database:
            for table, (first, rows, sent) in changes.items():
                database.execute(f"DELETE FROM {table} WHERE position < ?", [first])
                database.executemany(
                    f"REPLACE INTO {table} (position, id, entry, checksum) VALUES (?, ?, ?, ?)",
                    ((position, *row, crc32(row.entry)) for position, row in rows.items()),
                )
                database.execute(
                    f"UPDATE {table} SET sent_at = ? WHERE position >= ? AND position < ?",
                    [self._clock.now(), sent.start, sent.stop],
                )
            database.execute("REPLACE INTO ledger VALUES (1, ?, ?)", [ledger, crc32(ledger)])
            self._clock.save()

    def close(self) -> None:
        self._database.close()
        os.close(self._lock)

    def _connect(self) -> None:
        is_writable = os.access(self._path, os.W_OK)
        database = sqlite3.connect(self._path, timeout=BUSY_SECONDS, check_same_thread=False)
        try:
            database.execute(f"PRAGMA cache_size = -{CACHE_KIB}")
            # A commit ends by cutting the journal short, which is synced. Deleting it would not be.
            database.execute("PRAGMA journal_mode = TRUNCATE")
            database.execute("PRAGMA synchronous = FULL")
            migrate(database, self._path, MIGRATIONS)
        except UnicodeDecodeError:  # SQLite's message quotes the damage
            raise DamagedFileError from None
        self._database, self._clock, self._is_writable = database, RunningClock(database), is_writable

    def _read(self, table: str, rowid: int) -> bytes | None:
        query = f"SELECT CAST(entry AS BLOB), CAST(checksum AS INTEGER) FROM {table} WHERE rowid = ?"
        try:
            entry, checksum = self._database.execute(query, [rowid]).fetchone() or (None, None)
        except sqlite3.Error:
            return None
        return bytes(entry) if entry and checksum in (None, crc32(entry)) else None


def is_damage(error: sqlite3.Error) -> bool:
    """Our statements never fail on a sound file, so the last two codes mean that a definition is damaged."""
    codes = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT)
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in codes
