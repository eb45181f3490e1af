"""Takes events from the broker into the history. Each is acknowledged only after its commit."""

import queue
import sqlite3
import threading
import time
from contextlib import suppress
from typing import NamedTuple

import msgspec
from paho.mqtt.client import MQTTMessage

from pidetect.coordinator.fleet import Fleet
from pidetect.coordinator.history import Arrival, History
from pidetect.coordinator.message_counter import MessageCounter
from pidetect.coordinator.session import resume_session
from pidetect.errors import MessageError
from pidetect.mqtt.client import ClientOptions
from pidetect.mqtt.connection import Acknowledgement, Connection
from pidetect.mqtt.messages import Event, encode
from pidetect.mqtt.reader import read_json
from pidetect.mqtt.topics import EVERY, Address, Topics
from pidetect.settings.schema import Settings

MAX_WAITING = 1000
"""Past this the connection is not read, and events wait at the broker."""
MAX_DEPTH = 32
RETRY_SECONDS = 1.0
EXPIRY_SECONDS = 1.0


class _Delivery(NamedTuple):
    arrival: Arrival | None
    """None for a bad message. It is acknowledged in its turn, or the broker would send it for ever."""
    receipt: Acknowledgement


_WAKE_UP = _Delivery(None, Acknowledgement(generation=-1, packet=0, qos=0))


class Recorder:
    def __init__(self, settings: Settings, history: History, fleet: Fleet, counter: MessageCounter) -> None:
        self.stored = 0
        self.duplicates = 0
        self.problem: str | None = None
        """Why events are not being written."""
        self._history = history
        self._fleet = fleet
        self._counter = counter
        self._waiting: queue.Queue[_Delivery] = queue.Queue(MAX_WAITING)
        self._closing = threading.Event()
        self._writer = threading.Thread(target=self._write, name="history", daemon=True)

        cameras = settings.coordinator.cameras or (EVERY,)
        filters = [Topics(settings.mqtt.prefix, camera).event for camera in cameras]
        session = resume_session(settings.state_dir, filters)
        self.connection: Connection = Connection(
            settings.mqtt,
            self._receive,
            filters,
            options=ClientOptions(session.id, persistent=True),
            on_connect=lambda: self.connection.unsubscribe(*sorted(session.filters - set(filters))),
        )
        self._writer.start()

    def close(self) -> None:
        self._closing.set()
        with suppress(queue.Full):
            self._waiting.put_nowait(_WAKE_UP)
        self._writer.join()
        self.connection.close()

    def _receive(self, message: MQTTMessage) -> None:
        receipt = Acknowledgement(self.connection.generation, message.mid, message.qos)
        self._counter.count()
        try:
            arrival = read_arrival(message.topic, bytes(message.payload))
        except MessageError as error:
            self._counter.reject(message.topic, error)
            self._waiting.put(_Delivery(None, receipt))
        else:
            self._fleet.note(arrival.event.camera, len(message.payload))
            self._waiting.put(_Delivery(arrival, receipt))

    def _write(self) -> None:
        expiry_due = 0.0
        while not self._closing.is_set():
            if time.monotonic() >= expiry_due and not self._expire():
                expiry_due = time.monotonic() + EXPIRY_SECONDS
            if batch := self._take(max(0, expiry_due - time.monotonic())):
                self._commit(batch)

    def _take(self, timeout: float) -> list[_Delivery]:
        """All that came during the last commit share the next one."""
        try:
            first = self._waiting.get(timeout=timeout)
        except queue.Empty:
            return []
        return [first, *(self._waiting.get() for _ in range(self._waiting.qsize()))]

    def _commit(self, batch: list[_Delivery]) -> None:
        arrivals = [arrival for arrival, _ in batch if arrival]
        while not self._store(arrivals):
            if self._closing.wait(RETRY_SECONDS):
                return
            self._expire()  # That may free the room that is missing.
        self.connection.acknowledge(receipt for _, receipt in batch)

    def _store(self, arrivals: list[Arrival]) -> bool:
        try:
            new = self._history.add(arrivals)
        except sqlite3.Error as error:
            self.problem = f"cannot write the history ({error}): events wait at the broker"
            return False
        self.problem = None
        self.stored += new
        self.duplicates += len(arrivals) - new
        return True

    def _expire(self) -> bool:
        try:
            return self._history.expire(time.time())
        except sqlite3.Error:  # The next event to be stored reports the disk's trouble.
            return False


def read_arrival(topic: str, payload: bytes) -> Arrival:
    # The prefix is not checked: the broker may still hold events from before it was changed.
    camera = topic.split("/")[-2]
    event = read_json(Address(camera, "event"), payload, Event)
    # Unknown fields are kept, so they too must be fit to pass on to any client.
    try:
        fields = msgspec.json.decode(payload)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise MessageError(str(error)) from None
    if _is_deeper(fields, MAX_DEPTH):
        raise MessageError(f"nested more than {MAX_DEPTH} deep")
    return Arrival(event, encode(fields).decode(), time.time())


def _is_deeper(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_is_deeper(child, levels - 1) for child in children)
