"""Cameras' foreground as NumPy arrays, and their events and track messages."""

import threading
import weakref
from collections import OrderedDict, deque
from collections.abc import Iterable
from dataclasses import dataclass, fields
from itertools import count
from time import monotonic
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from msgspec import Struct
from paho.mqtt.client import MQTTMessage

from pidetect.arrays import Mask, Points
from pidetect.errors import SettingsError
from pidetect.kernels import native
from pidetect.mqtt.connection import Connection
from pidetect.mqtt.messages import MAX_BYTES, Event, Foreground, ForegroundObject, Track
from pidetect.mqtt.reader import read_json
from pidetect.mqtt.topics import EVERY, Address, parse_topic
from pidetect.settings.mqtt import MqttSettings
from pidetect.settings.schema import Settings
from pidetect.settings.validate import changed

MAX_WAITING = 256
"""Foreground messages that wait for a slow loop: 17 s of one camera."""
MAX_WAITING_EVENTS = 20_000
"""Events and track messages that do: a camera's full outbox."""
MAX_REMEMBERED_IDS = 10_000
"""For skipping repeats, which are of a camera's last few seconds."""

TopicName = Literal["foreground", "event", "track"]
_KINDS: dict[str, type[Struct]] = {"foreground": Foreground, "event": Event, "track": Track}


@dataclass(frozen=True, slots=True, eq=False)
class Message:
    """One frame's foreground, with the fields of the `foreground` message."""

    topic: ClassVar = "foreground"
    camera: str
    run: str | int
    seq: int
    frame: int
    time: float
    width: int
    height: int
    mode: str
    keypoints: Points
    """(N, 2): x, y."""
    mask: Mask
    """(height, width): 0 or 255."""
    objects: list[ForegroundObject]


def subscribe(
    host: str = "localhost",
    port: int | None = None,
    *,
    camera: str | Iterable[str] | None = None,
    topics: TopicName | Iterable[TopicName] = "foreground",
    timeout: float | None = None,
    **mqtt: object,
) -> "Subscription":
    """Follows one camera, several, or all.

        for message in pidetect.subscribe("broker.local"):
            print(message.camera, len(message.keypoints), message.mask.shape)

    `topics` is any of "foreground", "event" and "track", and each message's `topic` says which it is.
    The loop ends after `timeout` seconds without a message. Other keywords are the settings of
    `[mqtt]`, such as `prefix`, `username` and `password_file`. Raises `ConnectionError` if the broker
    cannot be reached at first; later it reconnects by itself.
    """
    settings = changed(MqttSettings(), {"host": host, "port": port, **mqtt})
    kinds = _one_or_more(topics)
    if not kinds or not all(kind in _KINDS for kind in kinds):
        raise SettingsError(f"topics takes one or more of {', '.join(_KINDS)}")
    names = (
        [EVERY]
        if camera is None
        else [changed(Settings(), {"name": each}).name for each in _one_or_more(camera)]
    )
    if not names:
        raise SettingsError("camera takes one name or more, or None for all")
    return Subscription(
        settings, {f"{settings.prefix}/{name}/{kind}" for name in names for kind in kinds}, timeout
    )


class Subscription:
    """An iterator of messages. It disconnects on `close`, at the end of `with`, or when it is dropped."""

    def __init__(self, settings: MqttSettings, filters: Iterable[str], timeout: float | None) -> None:
        self.rejected = 0
        """How many messages were skipped as malformed."""
        self._timeout = timeout
        self._inbox = _Inbox(settings.prefix)
        self._seen: OrderedDict[tuple[Address, str], None] = OrderedDict()
        connection = Connection(settings, self._inbox.put, sorted(filters))
        connection.start_or_raise()
        self._disconnect = weakref.finalize(self, connection.close)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        """A `Message`, an `Event` or a `Track`, by the topics that were asked for."""
        deadline = None if self._timeout is None else monotonic() + self._timeout
        while taken := self._inbox.take(None if deadline is None else deadline - monotonic()):
            try:
                if message := self._read(taken.address, taken.payload):
                    return message
            except ValueError:
                self.rejected += 1
        raise StopIteration

    def close(self) -> None:
        """Any thread may call this, and the loop then ends."""
        self._inbox.close()
        self._disconnect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _read(self, address: Address, payload: bytes) -> Message | Event | Track | None:
        """None for a repeat."""
        if address.kind == "foreground":
            return unpack(address, payload)
        message = (
            read_json(address, payload, Event)
            if address.kind == "event"
            else read_json(address, payload, Track)
        )
        if (address, message.id) in self._seen:
            return None
        self._seen[address, message.id] = None
        if len(self._seen) > MAX_REMEMBERED_IDS:
            self._seen.popitem(last=False)
        return message


def unpack(address: Address, payload: bytes) -> Message:
    """Raises `ValueError` for anything but a whole, well-formed `foreground` message."""
    wire = read_json(address, payload, Foreground)
    values = {each.name: getattr(wire, each.name) for each in fields(Message)}
    values["keypoints"] = np.array(wire.keypoints, np.int32).reshape(-1, 2)
    values["mask"] = native.decode_runs(wire.mask.counts.encode(), wire.height, wire.width)
    return Message(**values)


def _one_or_more(given: str | Iterable[str]) -> list[str]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


class _Received(NamedTuple):
    number: int
    address: Address
    payload: bytes


class _Inbox:
    """Holds payloads undecoded and drops the oldest, so that a slow loop costs little.

    Frames have a queue of their own, or they would push out events.
    """

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._frames: deque[_Received] = deque(maxlen=MAX_WAITING)
        self._events: deque[_Received] = deque(maxlen=MAX_WAITING_EVENTS)
        self._numbers = count()
        self._changed = threading.Condition()
        self._closed = False

    def put(self, message: MQTTMessage) -> None:
        address = parse_topic(self._prefix, message.topic)
        if address and (kind := _KINDS.get(address.kind)):
            # One byte past the limit is enough for it to be refused.
            received = _Received(next(self._numbers), address, bytes(message.payload[: MAX_BYTES[kind] + 1]))
            with self._changed:
                (self._frames if kind is Foreground else self._events).append(received)
                self._changed.notify()

    def take(self, timeout: float | None) -> _Received | None:
        with self._changed:
            if not self._changed.wait_for(lambda: self._frames or self._events or self._closed, timeout):
                return None
            queues = filter(None, (self._frames, self._events))
            return None if self._closed else min(queues, key=lambda queue: queue[0].number).popleft()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
