"""What episodes are drawn on: the photos that cameras opt to send, and each camera's zones over time.

They lie in a file of their own with a size limit, so they never take the history's room on the disk.
"""

import sqlite3
from pathlib import Path

from pidetect.database import RunningClock, open_for_writing
from pidetect.mqtt.visit_image import Caption
from pidetect.store_thread import StoreThread

MAX_WAITING = 64
"""Photos and layouts that wait for the disk. More are dropped; a layout comes again with the next status."""
LAYOUT_DELAY_SECONDS = 2.0
"""A camera reports new zones within this time of putting them in force."""

MIGRATIONS = [
    f"""
    CREATE TABLE photos (
        number INTEGER PRIMARY KEY AUTOINCREMENT, camera TEXT, episode TEXT, time REAL, received REAL,
        jpeg BLOB, UNIQUE (camera, episode)
    );
    CREATE INDEX photos_by_time ON photos (camera, time);
    CREATE INDEX photos_by_arrival ON photos (received);
    CREATE TABLE layouts (number INTEGER PRIMARY KEY, camera TEXT, time REAL, json BLOB);
    CREATE INDEX layouts_by_time ON layouts (camera, time);
    {RunningClock.migration("photos")}
    """
]


class PictureStore:
    def __init__(self, path: Path, max_bytes: float) -> None:
        self._database = open_for_writing(path, MIGRATIONS)
        # A power cut may cost the last few photos, which is better than waiting for the disk after each.
        self._database.execute("PRAGMA synchronous = NORMAL")
        self._max_bytes = max_bytes
        self.clock = RunningClock(self._database)

    def add_photo(self, caption: Caption, jpeg: bytes) -> None:
        """It replaces its episode's earlier one. The broker's repeat of a retained photo changes nothing."""
        key = [caption.camera, caption.episode, caption.time]
        query = "SELECT 1 FROM photos WHERE (camera, episode, time) = (?, ?, ?)"
        if not self._database.execute(query, key).fetchone():
            self._add("REPLACE INTO photos VALUES (NULL, ?, ?, ?, ?, ?)", [*key, self.clock.now(), jpeg])

    def add_layout(self, camera: str, time: float, layout: bytes) -> None:
        if layout != layout_at(self._database, camera, time):
            self._add("INSERT INTO layouts VALUES (NULL, ?, ?, ?)", [camera, time, layout])

    def forget(self, camera: str) -> None:
        """Deletes its photos. Its layouts stay, as its episodes do."""
        with self._database:
            self._database.execute("DELETE FROM photos WHERE camera = ?", [camera])

    def expire(self, before: float) -> None:
        with self._database:
            self._database.execute("DELETE FROM photos WHERE received < ?", [before])
            self.clock.save()

    def close(self) -> None:
        self._database.close()

    def _add(self, statement: str, row: list[object]) -> None:
        """Then deletes the oldest photos, or failing those the oldest layouts, until all fits."""
        with self._database:
            self._database.execute(statement, row)
            self.clock.save()
            for table in ("photos", "layouts"):
                oldest = f"DELETE FROM {table} WHERE number = (SELECT min(number) FROM {table})"
                while self._used_bytes() > self._max_bytes and self._database.execute(oldest).rowcount:
                    pass

    def _used_bytes(self) -> int:
        pragmas = "pragma_page_count, pragma_freelist_count, pragma_page_size"
        query = f"SELECT (page_count - freelist_count) * page_size FROM {pragmas}"
        return int(self._database.execute(query).fetchone()[0])


class Pictures(StoreThread[PictureStore]):
    def __init__(self, path: Path, retention_days: float, megabytes: float) -> None:
        super().__init__("pictures", lambda: PictureStore(path, megabytes * 1e6), retention_days)
        self.path = path
        self.photo_changes = 0

    def offer_photo(self, caption: Caption, jpeg: bytes) -> None:
        if caption.kind == "photo" and self.waiting < MAX_WAITING:
            self.submit(lambda store: store.add_photo(caption, jpeg)).add_done_callback(self._count_photo)

    def offer_layout(self, camera: str, time: float, layout: bytes | None) -> None:
        if layout and self.waiting < MAX_WAITING:
            self.submit(lambda store: store.add_layout(camera, time, layout))

    def forget(self, camera: str) -> None:
        self.submit(lambda store: store.forget(camera))

    def _count_photo(self, _job: object) -> None:
        self.photo_changes += 1


def layout_at(database: sqlite3.Connection, camera: str, time: float) -> bytes | None:
    """The frame's size, zones and lines at that time, as JSON. Before the first that is known, that one."""
    for choice in (f"time <= ? + {LAYOUT_DELAY_SECONDS} ORDER BY time DESC", "time > ? ORDER BY time"):
        query = f"SELECT json FROM layouts WHERE camera = ? AND {choice} LIMIT 1"
        if row := database.execute(query, [camera, time]).fetchone():
            return bytes(row[0])
    return None


def photo_of(
    database: sqlite3.Connection, camera: str, episode: str, first: float, last: float
) -> int | None:
    """The number of an episode's photo. A zone's episode has none of its own, so one from its time serves."""
    (number,) = database.execute(
        "SELECT coalesce((SELECT number FROM photos WHERE camera = ?1 AND episode = ?2),"
        " (SELECT number FROM photos WHERE camera = ?1 AND time BETWEEN ?3 AND ?4))",
        [camera, episode, first, last],
    ).fetchone()
    return None if number is None else int(number)


def read_photo(database: sqlite3.Connection, number: int) -> bytes | None:
    row = database.execute("SELECT jpeg FROM photos WHERE number = ?", [number]).fetchone()
    return bytes(row[0]) if row else None
