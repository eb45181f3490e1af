"""The installer's copies of the databases, which let an old release start again after a failed upgrade."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from pidetect.coordinator.history import History
from pidetect.node.uplink.outbox import Outbox

ROOT = Path(__file__).parents[2]


def databases(action, folder):
    script = (ROOT / "deploy/install/databases.py").read_bytes()
    subprocess.run([sys.executable, "-I", "-", action, folder], input=script, check=True)


def contents(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("PRAGMA user_version").fetchone(), list(database.iterdump())


def test_migrated_files_are_put_back_whole_and_the_others_keep_what_they_gained(tmp_path):
    state = tmp_path / "state"
    state.mkdir()
    names = {"history": "history.sqlite3", "outbox": "outbox-porch.sqlite3", "gallery": "gallery.sqlite3"}
    for dump, name in names.items():
        with closing(sqlite3.connect(tmp_path / name)) as database:
            database.execute("PRAGMA journal_mode = WAL")
            database.executescript((ROOT / f"tests/released/{dump}.sql").read_text())
            for path in tmp_path.glob(f"{name}*"):  # as a kill leaves them, with all of it in the log
                shutil.copy(path, state)

    databases("save", state)
    History(state / names["history"], 365).close()
    Outbox(state, "porch", "a").close()
    with closing(sqlite3.connect(state / names["gallery"])) as database:
        database.execute("CREATE TABLE gained (row)")
    assert all(contents(state / name) != contents(tmp_path / name) for name in names.values())
    databases("restore", state)
    databases("discard", state)

    assert [contents(state / name) == contents(tmp_path / name) for name in names.values()] == [
        True,
        True,
        False,
    ]
    assert {path.name for path in state.iterdir()} == set(names.values())
