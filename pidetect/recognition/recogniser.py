"""Runs the gallery on a thread of its own, so that matching never holds up events."""

import contextlib
import logging
import queue
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from pathlib import Path

from pidetect.mqtt.views import View
from pidetect.recognition.gallery import Gallery, LearnedObject

WAITING_VIEWS = 200
"""Past this many, new views are dropped. They take up to 13 MB."""
EXPIRY_SECONDS = 60.0
"""How often retention is applied."""

log = logging.getLogger(__name__)


class Recogniser:
    def __init__(self, path: Path, retention_days: float) -> None:
        self.dropped = 0
        """How many views came faster than they could be matched."""
        self._retention = timedelta(days=retention_days).total_seconds()
        self._gallery = Gallery(path)
        self._expire()
        self._jobs: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._closing = False
        self._thread = threading.Thread(target=self._work, name="recogniser", daemon=True)
        self._thread.start()

    def offer(self, view: View) -> None:
        if self._jobs.qsize() < WAITING_VIEWS:
            self._jobs.put(partial(self._gallery.add, view, time.time()))
        else:
            self.dropped += 1

    def forget(self, camera: str) -> None:
        """Delete a camera's views and sightings."""
        if any(camera in each.cameras for each in self.objects()):
            self._jobs.put(partial(self._gallery.forget, camera))

    def objects(self) -> list[LearnedObject]:
        return self._gallery.objects()

    def close(self) -> None:
        """Stop, without matching the views that are still waiting."""
        self._closing = True
        self._jobs.put(self._expire)
        self._thread.join()
        self._gallery.close()

    def _work(self) -> None:
        period = min(EXPIRY_SECONDS, self._retention)
        expired = time.monotonic()
        while not self._closing:
            with contextlib.suppress(queue.Empty):
                _attempt(self._jobs.get(timeout=period))
            if time.monotonic() - expired >= period:
                _attempt(self._expire)
                expired = time.monotonic()

    def _expire(self) -> None:
        self._gallery.expire(time.time() - self._retention)


def _attempt(job: Callable[[], object]) -> None:
    try:
        job()
    except Exception as error:  # A full disk, say. The gallery is as it was, and the next view may succeed.
        log.error("Could not update the gallery of objects: %s", error)
