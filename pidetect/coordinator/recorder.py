"""Takes events and track messages into the history, from the broker and from the cameras' outboxes.

They have a connection to themselves. A broker holds only so much for one client, so this way frames never
crowd them out, and a disk that holds them up does not stop the live view.
"""

import queue
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from paho.mqtt.client import MQTTMessage

from pidetect.coordinator.arrival import Arrival, read_arrival, read_fetched
from pidetect.coordinator.catch_up import CatchUp, OutboxTopic
from pidetect.coordinator.fleet import Fleet
from pidetect.coordinator.history import FetchCursor, History
from pidetect.coordinator.message_counter import MessageCounter
from pidetect.coordinator.session import resume_session, save_session
from pidetect.database import DiskFullError, StateError
from pidetect.errors import MessageError
from pidetect.mqtt.client import ClientOptions
from pidetect.mqtt.connection import Acknowledgement, Connection
from pidetect.mqtt.messages import Event, Response, Status, Track, encode
from pidetect.mqtt.topics import EVERY, Topics
from pidetect.settings.schema import Settings

MAX_WAITING = 1000
"""Messages. Past this the connection is not read, and they wait at the broker."""
RETRY_SECONDS = 1.0
"""Between attempts to write to a disk that refuses."""
MAINTENANCE_SECONDS = 1.0
"""Between looks for rows to expire or refile, and for fetches that got no answer."""


class _Published(NamedTuple):
    arrival: Arrival | None
    """None for a bad message. It is acknowledged in its turn, or the broker would send it for ever."""
    acknowledgement: Acknowledgement


class _Answered(NamedTuple):
    arrivals: list[Arrival]
    source: OutboxTopic
    answer: Response


class Recorder:
    """A message is acknowledged, and a cursor moves on, only with the commit that stores it."""

    def __init__(self, settings: Settings, path: Path, fleet: Fleet, counter: MessageCounter) -> None:
        self.stored: Counter[type[Event] | type[Track]] = Counter()
        self.duplicates = 0
        """Events that the broker delivered, and that were stored already."""
        self.problem: str | None = None
        """Why nothing is being written."""
        self._settings = settings
        self._path = path
        self._fleet = fleet
        self._counter = counter
        self.catch_up = CatchUp()
        self._waiting: queue.SimpleQueue[_Published | _Answered | None] = queue.SimpleQueue()
        self._room = threading.Semaphore(MAX_WAITING)
        self._closing = threading.Event()
        self._writer = threading.Thread(target=self._write, name="history", daemon=True)

        cameras = [
            Topics(settings.mqtt.prefix, camera) for camera in settings.coordinator.cameras or (EVERY,)
        ]
        self._filters = [topic for topics in cameras for topic in (topics.event, topics.track)]
        self._session = resume_session(settings.state_dir, self._filters)
        options = ClientOptions(self._session.id, persistent=True)
        self.connection = Connection(
            settings.mqtt, self._receive, self._filters, options=options, on_connect=self._on_connect
        )
        self._history: History | None = None
        try:
            self._open()
        except DiskFullError as error:
            self._report(error)
        self._writer.start()

    def on_status(self, status: Status, retained: bool) -> None:
        if self.catch_up.on_status(status, retained) and self._waiting.empty():
            self._waiting.put(None)

    def on_response(self, response: Response) -> None:
        if response.messages is None or not (source := self.catch_up.claim(response.camera, response.id)):
            return
        arrivals = []
        for message in response.messages:
            try:
                arrivals.append(read_fetched(source.camera, source.topic, bytes(message)))
            except MessageError as error:
                self._counter.reject(f"{source.camera}'s outbox", error)
        self._waiting.put(_Answered(arrivals, source, response))

    def close(self) -> None:
        self._closing.set()
        self._waiting.put(None)
        self._writer.join()
        self.connection.close()
        if self._history:
            self._history.close()

    def _on_connect(self) -> None:
        self.connection.unsubscribe(*sorted(self._session.filters - set(self._filters)))

    def _receive(self, message: MQTTMessage) -> None:
        self._counter.count()
        arrival = None
        try:
            arrival = read_arrival(message.topic, bytes(message.payload))
            self._fleet.note(arrival.message.camera, len(message.payload))
        except MessageError as error:
            self._counter.reject(message.topic, error)
        self._room.acquire()
        self._waiting.put(
            _Published(arrival, Acknowledgement(self.connection.generation, message.mid, message.qos))
        )

    def _open(self) -> History:
        if self._history is None:
            save_session(self._settings.state_dir, self._session)
            self._history = History(self._path, self._settings.coordinator.retention_days)
        return self._history

    def _write(self) -> None:
        maintenance_due = 0.0
        while not self._closing.is_set():
            if self._history is None:
                self._retry(self._open)
                continue
            if time.monotonic() >= maintenance_due and not self._maintain():
                maintenance_due = time.monotonic() + MAINTENANCE_SECONDS
            with suppress(sqlite3.Error):  # The next status calls for them again.
                self._send_fetches(self._history)
            if batch := self._take(max(0, maintenance_due - time.monotonic())):
                self._retry(partial(self._commit, self._history, batch))

    def _take(self, timeout: float) -> list[_Published | _Answered]:
        """All that came during the last commit share the next one."""
        try:
            taken = [self._waiting.get(timeout=timeout)]
        except queue.Empty:
            return []
        taken += (self._waiting.get() for _ in range(self._waiting.qsize()))
        return [each for each in taken if each]

    def _retry(self, write: Callable[[], object]) -> None:
        while True:
            try:
                write()
            except (sqlite3.Error, StateError) as error:
                self._report(error)
            else:
                self.problem = None
                return
            if self._closing.wait(RETRY_SECONDS):
                return
            self._maintain()  # That may free the room that is missing.

    def _commit(self, history: History, batch: list[_Published | _Answered]) -> None:
        published = [each for each in batch if isinstance(each, _Published)]
        answered = [each for each in batch if isinstance(each, _Answered)]
        live = [each.arrival for each in published if each.arrival]
        fetched = [arrival for each in answered for arrival in each.arrivals]
        cursors = [
            FetchCursor(each.source.camera, each.source.topic, each.answer.cursor) for each in answered
        ]
        is_new = history.add(live + fetched, cursors)
        self.stored.update(type(arrival.message) for arrival in compress(live + fetched, is_new))
        self.duplicates += sum(
            isinstance(each.message, Event) and not new for each, new in zip(live, is_new, strict=False)
        )
        self.connection.acknowledge(each.acknowledgement for each in published)
        if published:
            self._room.release(len(published))
        for each in answered:
            self.catch_up.on_stored(each.source, each.answer)

    def _send_fetches(self, history: History) -> None:
        """Only once subscribed, so that what a camera sends after its answer arrives by itself."""
        if self.connection.connected and not self.connection.problem:
            for camera, fetch in self.catch_up.due_requests(history.cursor):
                self.connection.publish(Topics(self._settings.mqtt.prefix, camera).request, encode(fetch))

    def _maintain(self) -> bool:
        with suppress(sqlite3.Error):  # The next message to be stored reports the disk's trouble.
            return self._history is not None and self._history.maintain()
        return False

    def _report(self, error: Exception) -> None:
        self.problem = f"cannot write the history ({error}): events wait at the broker and in the cameras"
