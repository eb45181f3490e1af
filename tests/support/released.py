"""Files that the first release wrote, made again from their dumps."""

import sqlite3
from contextlib import closing
from pathlib import Path

DUMPS = Path(__file__).parents[1] / "released"


def restore(dump, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database:
        database.executescript((DUMPS / f"{dump}.sql").read_text())
    return path
