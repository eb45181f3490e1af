"""The gallery as the coordinator uses it: on its own thread, so that matching never holds up events."""

from pathlib import Path

from pidetect.mqtt.views import View
from pidetect.recognition.gallery import Gallery, LearnedObject
from pidetect.store_thread import StoreThread

WAITING_VIEWS = 200
"""Past this many, new views are dropped."""


class Recogniser(StoreThread[Gallery]):
    def __init__(self, path: Path, retention_days: float) -> None:
        super().__init__("gallery", lambda: Gallery(path), retention_days)
        self.dropped = 0
        """How many views came faster than they could be matched."""

    def offer(self, view: View) -> None:
        if self.waiting < WAITING_VIEWS:
            self.submit(lambda gallery: gallery.add(view))
        else:
            self.dropped += 1

    def forget(self, camera: str) -> None:
        """Delete a camera's views and sightings."""
        if any(camera in each.cameras for each in self.objects()):
            self.submit(lambda gallery: gallery.forget(camera))

    def rename(self, object_id: int, name: str | None) -> None:
        """Returns once it is stored."""
        self.submit(lambda gallery: gallery.rename(object_id, name)).result()

    def objects(self) -> list[LearnedObject]:
        return self.store.objects() if self.store else []
