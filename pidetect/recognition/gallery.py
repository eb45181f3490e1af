"""Groups views into objects. A wrong link is worse than a missed one."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from msgspec import Struct

from pidetect.mqtt.views import DESCRIPTOR_BYTES, View
from pidetect.recognition.features import Coordinates, OrbFeatures, Outline
from pidetect.recognition.index import DescriptorIndex
from pidetect.recognition.matching import Transform, align, intersection_area, transform_points
from pidetect.recognition.store import GalleryStore, Sighting

CAPACITY = 1000
"""Views in the gallery. The index takes 38 kB of memory for each."""
VIEWS_PER_OBJECT = 12
"""Enough for three cameras' four views each."""
SIGHTINGS_PER_OBJECT = 50
"""The newest are kept."""
CANDIDATES = 8
"""Shortlisted views that a new one is matched with, which bounds its cost."""
CANDIDATES_PER_OBJECT = 3
"""Of those, the most from one object, so that it cannot fill the shortlist."""
MERGING_PLACES = 16
"""Matching places needed to merge two objects: more than the 12 needed to join one."""
MIN_COMMON = 0.5
"""Any two views of an object have at least this share of the smaller one in common."""


class LearnedObject(Struct, frozen=True):
    """An entry of `GET /api/objects`."""

    id: int
    name: str | None
    outline: Outline
    """Its shape in its best view, in that frame's pixels."""
    cameras: list[str]
    first: float
    last: float
    sightings: list[Sighting]
    """Newest first."""


@dataclass(frozen=True, slots=True, eq=False)
class _Link:
    """A new view's match with an object."""

    object: int
    pose: Transform
    places: int


class Gallery:
    """Used by one thread, except that any may call `objects`."""

    def __init__(self, path: Path, capacity: int = CAPACITY) -> None:
        self._store = GalleryStore(path)
        self.clock = self._store.clock
        self._capacity = capacity
        self._index = DescriptorIndex(capacity)
        self._owners: dict[int, int] = {}
        self._objects: dict[int, LearnedObject] = {}
        self._refresh(set(self._store.owners().values()))

    def close(self) -> None:
        self._store.close()

    def objects(self) -> list[LearnedObject]:
        """The most recently seen first."""
        return sorted(self._objects.values(), key=lambda each: -each.last)

    def add(self, view: View) -> int:
        """Put the view with the object that it shows, which may be a new one, and return that one's id."""
        descriptors = np.frombuffer(view.descriptors, np.uint8).reshape(-1, DESCRIPTOR_BYTES)
        features = OrbFeatures(np.array(view.keypoints, np.float32), descriptors)
        links = sorted(self._consistent(self._links(features), features), key=lambda link: link.object)
        object_id, pose = (links[0].object, links[0].pose) if links else (None, np.eye(3))
        touched = {link.object for link in links}
        with self._store.transaction():
            object_id = self._store.add_view(object_id, view, pose, features)
            for link in links[1:]:
                self._store.merge(link.object, object_id, pose @ np.linalg.inv(link.pose))
            self._store.add_sighting(object_id, Sighting(view.camera, view.time, view.time), self.clock.now())
            self._store.trim(object_id, VIEWS_PER_OBJECT, SIGHTINGS_PER_OBJECT)
            if len(self._store.owners()) > self._capacity:
                touched.add(self._store.evict())
        self._refresh(touched | {object_id})
        return object_id

    def expire(self, before: float) -> None:
        with self._store.transaction():
            touched = self._store.expire(before)
        self._refresh(touched)

    def forget(self, camera: str) -> None:
        with self._store.transaction():
            touched = self._store.forget(camera)
        self._refresh(touched)

    def rename(self, object_id: int, name: str | None) -> None:
        with self._store.transaction():
            self._store.rename(object_id, name)
        self._refresh([object_id])

    def _links(self, features: OrbFeatures) -> list[_Link]:
        """The objects that the view matches, best first."""
        links: dict[int, _Link] = {}
        tried: Counter[int] = Counter()
        for view_id in self._index.shortlist(features.descriptors):
            owner = self._owners[view_id]
            if owner in links or tried[owner] == CANDIDATES_PER_OBJECT:
                continue
            stored = self._store.view(view_id)
            if alignment := align(features, stored.features):
                links[owner] = _Link(owner, stored.pose @ alignment.transform, alignment.places)
            tried[owner] += 1
            if tried.total() == CANDIDATES:
                break
        return sorted(links.values(), key=lambda link: -link.places)

    def _consistent(self, links: list[_Link], features: OrbFeatures) -> list[_Link]:
        """The links that can all hold while every two views of the object still show a part in common.

        A view of two things side by side matches both. This keeps it from joining them, in whatever
        order the views arrive.
        """
        kept: list[_Link] = []
        outlines = [features.outline]
        for link in links:
            if kept and link.places < MERGING_PLACES:
                break
            if len({self._store.name(each.object) for each in [*kept, link]} - {None}) > 1:
                continue  # The user has told these two apart.
            to_new_view = np.linalg.inv(link.pose)
            theirs = [
                transform_points(view.features.outline, to_new_view @ view.pose)
                for view in self._store.views_of(link.object)
            ]
            if all(_mostly_overlap(one, other) for one in outlines for other in theirs):
                kept.append(link)
                outlines += theirs
        return kept

    def _refresh(self, touched: Iterable[int]) -> None:
        """Bring the index and the list of objects into line with the store."""
        self._owners = self._store.owners()
        indexed = self._index.keys()
        for view_id in indexed - self._owners.keys():
            self._index.remove(view_id)
        for view_id in self._owners.keys() - indexed:
            self._index.add(view_id, self._store.view(view_id).features.descriptors)
        objects = dict(self._objects)  # A copy, since other threads are reading it.
        for object_id in touched:
            objects.pop(object_id, None)
            if sightings := self._store.sightings(object_id):
                objects[object_id] = self._entry(object_id, sightings)
        self._objects = objects

    def _entry(self, object_id: int, sightings: list[Sighting]) -> LearnedObject:
        best = max(self._store.views_of(object_id), key=lambda view: (bool(view.outline), len(view.features)))
        return LearnedObject(
            id=object_id,
            name=self._store.name(object_id),
            outline=best.outline or tuple((round(x), round(y)) for x, y in best.features.outline.tolist()),
            cameras=sorted({sighting.camera for sighting in sightings}),
            first=min(sighting.first for sighting in sightings),
            last=sightings[0].last,
            sightings=sightings,
        )


def _mostly_overlap(one: Coordinates, other: Coordinates) -> bool:
    return intersection_area(one, other) >= MIN_COMMON * min(cv2.contourArea(one), cv2.contourArea(other))
