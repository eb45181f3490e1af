"""What the SQLite files have in common: their migrations, and a clock to measure their rows' age by."""

import sqlite3
import time
from collections.abc import Sequence
from pathlib import Path

from pidetect.errors import PidetectError


class StateError(PidetectError):
    """Something in `state_dir` cannot be used."""


class DiskFullError(StateError):
    """A file cannot be opened until there is room on its disk."""


def migrate(database: sqlite3.Connection, path: Path, migrations: Sequence[str]) -> None:
    """Runs those SQL scripts that the file has not had, all or none. Its `user_version` counts them."""
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > len(migrations):
        raise StateError(f"{path} was written by a newer pidetect: upgrade, or use another state_dir")
    if missing := "".join(migrations[version:]):
        database.executescript(f"BEGIN; {missing} PRAGMA user_version = {len(migrations)}; COMMIT;")


def open_for_writing(path: Path, migrations: Sequence[str]) -> sqlite3.Connection:
    """Opens one of the coordinator's files. One thread at a time may use the connection."""
    try:
        database = sqlite3.connect(path, timeout=1, check_same_thread=False)
        migrate(database, path, migrations)
        database.execute("PRAGMA journal_mode = WAL")
        # The broker forgets an event once it is acknowledged, so a commit has to survive a power cut.
        database.execute("PRAGMA synchronous = FULL")
    except sqlite3.Error as error:
        raise (DiskFullError if _lacks_room(error) else StateError)(f"cannot open {path}: {error}") from None
    return database


def open_for_reading(path: Path) -> sqlite3.Connection:
    """A connection for one query, which neither waits for the writer nor holds it up."""
    uri = path.resolve().as_uri()
    database = sqlite3.connect(f"{uri}?mode=ro", uri=True)
    try:
        database.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        if not _lacks_room(error):
            raise
        # There is no room for the write-ahead log's index, so nobody can be writing.
        return sqlite3.connect(f"{uri}?immutable=1", uri=True)
    return database


def _lacks_room(error: sqlite3.Error) -> bool:
    """SQLite reports a full disk as an I/O error, unless it is writing the main file."""
    return error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


class RunningClock:
    """Seconds that pass only while a file is in use, so that no step of the wall clock ages its rows.

    Stamp rows with `now()`, and expire those older than `now()` less the retention.
    """

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        (saved,) = database.execute("SELECT total(seconds) FROM clock").fetchone()
        self._offset: float = saved - time.monotonic()

    @staticmethod
    def migration(table: str | None = None) -> str:
        """SQL that adds the clock. It goes on from the latest Unix time in `table`'s `received`."""
        now = "CAST(strftime('%s') AS REAL)"
        start = f"(SELECT min(coalesce(max(received), {now}), {now}) FROM {table})" if table else now
        return f"CREATE TABLE clock AS SELECT {start} AS seconds;"

    def now(self) -> float:
        """For any thread."""
        return self._offset + time.monotonic()

    def save(self) -> None:
        """Call this in each transaction that stamps a row, and now and then besides."""
        self._database.execute("UPDATE clock SET seconds = ?", [self.now()])
