"""Gives a SQLite store a thread of its own, so that neither its work nor its disk holds up messages."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from datetime import timedelta
from typing import Generic, Protocol, TypeVar

from pidetect.database import DiskFullError, RunningClock

EXPIRY_SECONDS = 60.0
"""How often retention is applied, and how often a store that could not be opened is tried again."""

log = logging.getLogger(__name__)


class Expiring(Protocol):
    clock: RunningClock

    def expire(self, before: float) -> None: ...

    def close(self) -> None: ...


Store = TypeVar("Store", bound=Expiring)


class StoreThread(Generic[Store]):
    def __init__(self, name: str, open_store: Callable[[], Store], retention_days: float) -> None:
        self.store: Store | None = None
        """None while the disk is too full to open it."""
        self.changes = 0
        """Counts the jobs done, so that a reader can tell when to look again."""
        self._name, self._open_store = name, open_store
        self._retention = timedelta(days=retention_days).total_seconds()
        self._jobs: queue.SimpleQueue[tuple[Callable[[Store], object], Future[object]] | None]
        self._jobs = queue.SimpleQueue()
        self._closing = False
        self._last_error = ""
        with suppress(DiskFullError):
            self.store = open_store()
        self._expire()
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)
        self._thread.start()

    @property
    def waiting(self) -> int:
        return self._jobs.qsize()

    def submit(self, job: Callable[[Store], object]) -> Future[object]:
        future: Future[object] = Future()
        self._jobs.put((job, future))
        return future

    def close(self) -> None:
        """Stops without doing the jobs that still wait."""
        self._closing = True
        self._jobs.put(None)
        self._thread.join()
        self._expire()
        if self.store:
            self.store.close()

    def _work(self) -> None:
        period = min(EXPIRY_SECONDS, self._retention)
        expired = time.monotonic()
        while not self._closing:
            with suppress(queue.Empty):
                if entry := self._jobs.get(timeout=period):
                    self._run(*entry)
                    self.changes += 1
            if time.monotonic() - expired >= period:
                self._expire()
                expired = time.monotonic()

    def _expire(self) -> None:
        self._run(lambda store: store.expire(store.clock.now() - self._retention), Future())

    def _run(self, job: Callable[[Store], object], future: Future[object]) -> None:
        try:
            self.store = self.store or self._open_store()
            future.set_result(job(self.store))
        except Exception as error:  # A full disk, say. The store is as it was, and the next job may succeed.
            if str(error) != self._last_error:
                log.error("Could not update the %s: %s", self._name, error)
            self._last_error = str(error)
            future.set_exception(error)
