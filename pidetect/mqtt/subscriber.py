"""Cameras' foreground, as NumPy arrays."""

import threading
import weakref
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic
from typing import Self

import numpy as np
from paho.mqtt.client import MQTTMessage

from pidetect.arrays import Mask, Points
from pidetect.kernels import native
from pidetect.mqtt.connection import Connection
from pidetect.mqtt.messages import MAX_BYTES, Foreground, ForegroundObject
from pidetect.mqtt.reader import read_json
from pidetect.mqtt.topics import EVERY, Address, Topics, parse_topic
from pidetect.settings.mqtt import MqttSettings
from pidetect.settings.schema import Settings
from pidetect.settings.validate import changed

MAX_WAITING = 256


@dataclass(frozen=True, slots=True, eq=False)
class Message:
    """One frame's foreground, with the fields of the `foreground` message."""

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
    camera: str | None = None,
    timeout: float | None = None,
    **mqtt: object,
) -> "Subscription":
    """Follows the foreground of one camera, or of all.

        for message in pidetect.subscribe("broker.local"):
            print(message.camera, len(message.keypoints), message.mask.shape)

    The loop ends after `timeout` seconds without a message. Other keywords are the settings of
    `[mqtt]`, such as `prefix`, `username` and `password_file`. Raises `ConnectionError` if the broker
    cannot be reached at first; later it reconnects by itself.
    """
    settings = changed(MqttSettings(), {"host": host, "port": port, **mqtt})
    name = EVERY if camera is None else changed(Settings(), {"name": camera}).name
    return Subscription(settings, name, timeout)


class Subscription:
    """An iterator of messages. It disconnects on `close`, at the end of `with`, or when it is dropped."""

    def __init__(self, settings: MqttSettings, camera: str, timeout: float | None) -> None:
        self.rejected = 0
        """How many messages were skipped as malformed."""
        self._prefix = settings.prefix
        self._timeout = timeout
        self._inbox = _Inbox()
        connection = Connection(settings, self._inbox.put, [Topics(settings.prefix, camera).foreground])
        connection.start_or_raise()
        self._disconnect = weakref.finalize(self, connection.close)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Message:
        deadline = None if self._timeout is None else monotonic() + self._timeout
        while taken := self._inbox.take(None if deadline is None else deadline - monotonic()):
            topic, payload = taken
            if address := parse_topic(self._prefix, topic):
                with suppress(ValueError):
                    return unpack(address, payload)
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


def unpack(address: Address, payload: bytes) -> Message:
    """Raises `ValueError` for anything but a whole, well-formed `foreground` message."""
    wire = read_json(address, payload, Foreground)
    fields = {name: getattr(wire, name) for name in Message.__dataclass_fields__}
    fields["keypoints"] = np.array(wire.keypoints, np.int32).reshape(-1, 2)
    fields["mask"] = native.decode_runs(wire.mask.counts.encode(), wire.height, wire.width)
    return Message(**fields)


class _Inbox:
    """Holds payloads undecoded, and drops the oldest, so that a slow loop costs little and falls no
    further behind."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[str, bytes]] = deque(maxlen=MAX_WAITING)
        self._changed = threading.Condition()
        self._closed = False

    def put(self, message: MQTTMessage) -> None:
        with self._changed:
            # One byte past the limit is enough for it to be refused.
            self._waiting.append((message.topic, bytes(message.payload[: MAX_BYTES[Foreground] + 1])))
            self._changed.notify()

    def take(self, timeout: float | None) -> tuple[str, bytes] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed, timeout)
            return self._waiting.popleft() if self._waiting and not self._closed else None

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
