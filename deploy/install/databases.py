"""`databases.py save|restore|discard STATE_FOLDER`: lets the installer go back to an older release.

A release refuses a database that a newer one has migrated.
Run this as the folder's owner, with its service stopped.
"""

import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path


def save(folder: Path, copies: Path) -> None:
    copies.mkdir(mode=0o700)
    for path in folder.glob("*.sqlite3*"):
        shutil.copy2(path, copies)


def restore(folder: Path, copies: Path) -> None:
    """Only those that were migrated, since the others may have gained events."""
    for copy in copies.glob("*.sqlite3"):
        if schema_version(copy) not in (None, schema_version(folder / copy.name)):
            for suffix in ("-journal", "-shm", "-wal"):
                (folder / f"{copy.name}{suffix}").unlink(missing_ok=True)
            copy.replace(folder / copy.name)


def discard(_folder: Path, copies: Path) -> None:
    shutil.rmtree(copies, ignore_errors=True)


def schema_version(path: Path) -> int | None:
    """Opening and closing the file also settles what its journal holds."""
    try:
        with closing(sqlite3.connect(path)) as database:
            return int(database.execute("PRAGMA user_version").fetchone()[0])
    except sqlite3.Error:
        return None


if __name__ == "__main__":
    action, state = {"save": save, "restore": restore, "discard": discard}[sys.argv[1]], Path(sys.argv[2])
    action(state, state / "before-upgrade")
