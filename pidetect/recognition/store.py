"""The gallery on disk: the views of each object, and when each camera saw it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec import Struct

from pidetect.database import RunningClock, open_for_writing
from pidetect.mqtt.views import DESCRIPTOR_BYTES, View
from pidetect.recognition.features import OrbFeatures, Outline
from pidetect.recognition.matching import Transform

_VIEWS_AND_SIGHTINGS = """
CREATE TABLE views (
    id INTEGER PRIMARY KEY AUTOINCREMENT, object INTEGER, camera TEXT, received REAL,
    pose BLOB, keypoints BLOB, descriptors BLOB
);
CREATE INDEX views_by_object ON views (object, camera, received);
CREATE TABLE sightings (object INTEGER, camera TEXT, first REAL, last REAL, received REAL);
CREATE INDEX sightings_by_object ON sightings (object);
CREATE TRIGGER last_view_takes_the_sightings AFTER DELETE ON views
WHEN NOT EXISTS (SELECT 1 FROM views WHERE object = old.object)
BEGIN DELETE FROM sightings WHERE object = old.object; END;
"""
_NAMES_AND_OUTLINES = """
ALTER TABLE views ADD COLUMN outline TEXT NOT NULL DEFAULT '[]';
CREATE TABLE names (object INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TRIGGER last_view_takes_the_name AFTER DELETE ON views
WHEN NOT EXISTS (SELECT 1 FROM views WHERE object = old.object)
BEGIN DELETE FROM names WHERE object = old.object; END;
"""
MIGRATIONS = [_VIEWS_AND_SIGHTINGS, _NAMES_AND_OUTLINES + RunningClock.migration("sightings")]

SAME_SIGHTING_SECONDS = 5.0
"""Views from one camera that are this close in time are one sighting."""


class Sighting(Struct, frozen=True):
    camera: str
    first: float
    last: float


@dataclass(frozen=True, slots=True, eq=False)
class StoredView:
    id: int
    object: int
    pose: Transform
    """From the view's pixels to its object's own coordinates."""
    features: OrbFeatures
    outline: Outline


class GalleryStore:
    def __init__(self, path: Path) -> None:
        self._db = open_for_writing(path, MIGRATIONS)
        self.clock = RunningClock(self._db)
        # A power cut may cost the last few views, which is better than waiting for the disk after each.
        self._db.execute("PRAGMA synchronous = NORMAL")

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._db:
            yield
            self.clock.save()

    def view(self, view_id: int) -> StoredView:
        return next(self._views("id = ?", view_id))

    def views_of(self, object_id: int) -> list[StoredView]:
        return list(self._views("object = ?", object_id))

    def owners(self) -> dict[int, int]:
        """For each view, its object."""
        return dict(self._db.execute("SELECT id, object FROM views"))

    def _views(self, condition: str, value: int) -> Iterator[StoredView]:
        query = f"SELECT id, object, pose, keypoints, descriptors, outline FROM views WHERE {condition}"
        for view_id, object_id, pose, keypoints, descriptors, outline in self._db.execute(query, (value,)):
            features = OrbFeatures(
                np.frombuffer(keypoints, np.float32).reshape(-1, 3),
                np.frombuffer(descriptors, np.uint8).reshape(-1, DESCRIPTOR_BYTES),
            )
            corners = tuple(map(tuple, json.loads(outline)))
            yield StoredView(view_id, object_id, np.frombuffer(pose).reshape(3, 3), features, corners)

    def add_view(self, object_id: int | None, view: View, pose: Transform, features: OrbFeatures) -> int:
        """Return its object. With no `object_id`, the view starts one, which takes the view's number."""
        blobs = (pose.tobytes(), features.keypoints.tobytes(), features.descriptors.tobytes())
        row = (object_id, view.camera, self.clock.now(), *blobs, json.dumps(view.outline))
        view_id = self._db.execute("INSERT INTO views VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid or 0
        self._db.execute("UPDATE views SET object = id WHERE id = ? AND object IS NULL", (view_id,))
        return object_id or view_id

    def merge(self, source: int, target: int, transform: Transform) -> None:
        """Give one object's views and sightings to another, whose coordinates `transform` leads to."""
        moves = [(target, (transform @ view.pose).tobytes(), view.id) for view in self.views_of(source)]
        self._db.executemany("UPDATE views SET object = ?, pose = ? WHERE id = ?", moves)
        self._db.execute("UPDATE OR REPLACE names SET object = ? WHERE object = ?", (target, source))
        for sighting in self._db.execute(
            "DELETE FROM sightings WHERE object = ? RETURNING camera, first, last, received", (source,)
        ).fetchall():
            self.add_sighting(target, Sighting(*sighting[:3]), sighting[3])

    def add_sighting(self, object_id: int, new: Sighting, received: float) -> None:
        """Record it, joined with any of that camera's that it continues."""
        joined = self._db.execute(
            "DELETE FROM sightings WHERE object = ? AND camera = ? AND first <= ? AND last >= ?"
            " RETURNING first, last, received",
            (object_id, new.camera, new.last + SAME_SIGHTING_SECONDS, new.first - SAME_SIGHTING_SECONDS),
        ).fetchall()
        firsts, lasts, arrivals = zip((new.first, new.last, received), *joined, strict=True)
        row = (object_id, new.camera, min(firsts), max(lasts), max(arrivals))
        self._db.execute("INSERT INTO sightings VALUES (?, ?, ?, ?, ?)", row)

    def sightings(self, object_id: int) -> list[Sighting]:
        """Newest first."""
        query = "SELECT camera, first, last FROM sightings WHERE object = ? ORDER BY last DESC"
        return [Sighting(*row) for row in self._db.execute(query, (object_id,))]

    def name(self, object_id: int) -> str | None:
        return dict(self._db.execute("SELECT * FROM names WHERE object = ?", (object_id,))).get(object_id)

    def rename(self, object_id: int, name: str | None) -> None:
        self._db.execute("DELETE FROM names WHERE object = ?", (object_id,))
        if name:
            insert = "INSERT INTO names SELECT object, ? FROM views WHERE object = ? LIMIT 1"
            self._db.execute(insert, (name, object_id))

    def trim(self, object_id: int, views: int, sightings: int) -> None:
        """Keep that many of each, the newest, with the cameras taking turns so that none is crowded out."""
        for table, kept in (("views", views), ("sightings", sightings)):
            self._db.execute(
                f"DELETE FROM {table} WHERE rowid IN (SELECT rowid FROM {table} WHERE object = ?"
                " ORDER BY row_number() OVER (PARTITION BY camera ORDER BY received DESC), received DESC"
                " LIMIT -1 OFFSET ?)",
                (object_id, kept),
            )

    def evict(self) -> int:
        """Delete a view to make room, and say which object it showed.

        The oldest goes. But while most views are of objects seen only once, it is the oldest of
        those, so that a busy street does not evict the objects that come back. Views of named
        objects go only when there are no others.
        """
        unnamed = "SELECT count(*), min(id) FROM views WHERE object NOT IN (SELECT object FROM names)"
        seen_once = " AND object IN (SELECT object FROM sightings GROUP BY object HAVING count(*) = 1)"
        total, oldest = self._db.execute(unnamed).fetchone()
        passing, oldest_passing = self._db.execute(unnamed + seen_once).fetchone()
        victim = oldest_passing if 2 * passing > total else oldest
        delete = "DELETE FROM views WHERE id = coalesce(?, (SELECT min(id) FROM views)) RETURNING object"
        return int(self._db.execute(delete, (victim,)).fetchall()[0][0])

    def expire(self, before: float) -> set[int]:
        """Delete all that arrived before then, and say which objects that touched."""
        return self._delete("received < ?", before)

    def forget(self, camera: str) -> set[int]:
        return self._delete("camera = ?", camera)

    def _delete(self, condition: str, value: str | float) -> set[int]:
        return {
            object_id
            for table in ("sightings", "views")
            for (object_id,) in self._db.execute(
                f"DELETE FROM {table} WHERE {condition} RETURNING object", (value,)
            )
        }
