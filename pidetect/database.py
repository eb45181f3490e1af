"""Opens SQLite files."""

import sqlite3
from pathlib import Path

from pidetect.errors import PidetectError


class StateError(PidetectError):
    """Something in the coordinator's `state_dir` cannot be used."""


def open_for_writing(path: Path, schema: str, version: int) -> sqlite3.Connection:
    """Opens a file, and gives it the schema if it is new. One thread at a time may use the connection."""
    try:
        database = sqlite3.connect(path, timeout=1, check_same_thread=False)
        (found,) = database.execute("PRAGMA user_version").fetchone()
        if found > version:
            database.close()
            raise StateError(f"{path} was written by a newer pidetect: upgrade, or use another state_dir")
        database.execute("PRAGMA journal_mode = WAL")
        # The broker forgets an event once it is acknowledged, so a commit has to survive a power cut.
        database.execute("PRAGMA synchronous = FULL")
        if found == 0:
            database.executescript(f"BEGIN; {schema} PRAGMA user_version = {version}; COMMIT;")
    except sqlite3.Error as error:
        raise StateError(f"cannot open {path}: {error}") from None
    return database


def open_for_reading(path: Path) -> sqlite3.Connection:
    """A connection for one query, which neither waits for the writer nor holds it up."""
    return sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
