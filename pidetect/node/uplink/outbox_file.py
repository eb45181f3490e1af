"""The outbox's copy on disk: one SQLite file for each camera name, owned by one daemon at a time."""

import fcntl
import logging
import os
import sqlite3
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from pidetect.errors import PidetectError

log = logging.getLogger(__name__)

SCHEMA_VERSION = 1
SCHEMA = f"""
BEGIN;
CREATE TABLE events (position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, entry BLOB NOT NULL);
CREATE TABLE ledger (only INTEGER PRIMARY KEY CHECK (only = 1), entry BLOB NOT NULL);
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""
CACHE_KIB = 128
BUSY_SECONDS = 0.1


class NewerOutboxError(PidetectError):
    """The file was written by a later release."""


class OutboxFile:
    """Any method may raise OSError or sqlite3.Error, after which the file must be closed."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as opened:
            lock = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_CLOEXEC, 0o660)
            opened.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._database = sqlite3.connect(path, timeout=BUSY_SECONDS)
            opened.callback(self._database.close)
            self._prepare(path)
            self.close = opened.pop_all().close

    def read(self) -> tuple[bytes | None, list[tuple[str, bytes]]]:
        """The ledger, and each event's id and entry, oldest first."""
        (ledger,) = self._database.execute("SELECT (SELECT entry FROM ledger)").fetchone()
        return ledger, self._database.execute("SELECT id, entry FROM events ORDER BY position").fetchall()

    def write(self, ledger: bytes, added: Iterable[tuple[str, bytes]], removed: Iterable[str] | None) -> None:
        """All or nothing, and safe from a power cut once it returns. `removed=None` removes all."""
        with self._database as database:
            if removed is None:
                database.execute("DELETE FROM events")
            else:
                database.executemany("DELETE FROM events WHERE id = ?", zip(removed))
            database.executemany("INSERT OR IGNORE INTO events (id, entry) VALUES (?, ?)", added)
            database.execute("REPLACE INTO ledger VALUES (1, ?)", (ledger,))

    def _prepare(self, path: Path) -> None:
        (version,) = self._database.execute("PRAGMA user_version").fetchone()
        if version > SCHEMA_VERSION:
            raise NewerOutboxError(f"{path} is from a newer pidetect: upgrade, or move the file away")
        self._database.execute(f"PRAGMA cache_size = -{CACHE_KIB}")
        # A commit ends by cutting the journal short, which is synced. Deleting it would not be.
        self._database.execute("PRAGMA journal_mode = TRUNCATE")
        self._database.execute("PRAGMA synchronous = FULL")
        if version == 0:
            self._database.executescript(SCHEMA)


def is_damage(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def set_aside(path: Path) -> None:
    """Keep a damaged file for whoever wants to recover it, and make room for a new one."""
    kept = path.replace(path.with_name(f"{path.name}.damaged"))
    log.error("The outbox was damaged, and is kept as %s", kept)
