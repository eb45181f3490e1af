"""Publishes one topic's waiting messages, oldest first, a batch at a time."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from pidetect.errors import MessageError
from pidetect.mqtt.connection import Connection
from pidetect.mqtt.messages import MAX_BYTES, Event, decode
from pidetect.node.event_loop import EventLoop
from pidetect.node.uplink.outbox_queue import OutboxQueue
from pidetect.node.uplink.presence import ECHO_SECONDS, Presence

BATCH = 20
"""Messages. It is what Mosquitto keeps in flight to one subscriber."""
BATCH_SECONDS = 0.05
"""The pause after a batch, so that a backlog does not overflow the broker's queue for a subscriber."""
LONGEST_RETRY_SECONDS = 16
"""While the broker throws a topic away, one message is tried at intervals that double up to this."""


class _Echo(Struct):
    id: str


@dataclass(frozen=True)
class _Batch:
    presence: Presence
    ids: set[str]
    echoed: set[str]


class Sender:
    """Mosquitto acknowledges even what its ACL throws away, so a message counts as sent once it comes back.

    Where the camera may read only its `status`, reaching the broker has to do.
    """

    def __init__(
        self,
        queue: OutboxQueue[Any],
        topic: str,
        connection: Connection,
        loop: EventLoop,
        encode: Callable[[Any], bytes],
        on_ready: Callable[[], None],
    ) -> None:
        """`on_ready` is called when a batch is settled, and it is time for the next `send`."""
        self.is_denied = False
        self.queue = queue
        self._topic = topic
        self._connection = connection
        self._loop = loop
        self._encode = encode
        self._on_ready = on_ready
        self._batch: _Batch | None = None
        self._is_resting = False
        self._retry_seconds = BATCH_SECONDS

    def send(self, presence: Presence) -> None:
        if self._batch and self._batch.presence is not presence:  # It was lost with its connection.
            self._settle()
        if self._batch or self._is_resting:
            return
        messages = self.queue.oldest_waiting(1 if self.is_denied else BATCH)
        with self._connection.lock:
            if messages and presence.is_heard:
                batch = self._batch = _Batch(presence, {message.id for message in messages}, set())
                for message in messages:
                    self._connection.publish(self._topic, self._encode(message))
                self._connection.round_trip(lambda: self._loop.post(self._on_read, batch))

    def on_echo(self, payload: bytes) -> None:
        if batch := self._batch:
            with suppress(MessageError):
                batch.echoed.update(batch.ids & {decode(payload, _Echo, MAX_BYTES[Event]).id})
            if batch.echoed == batch.ids:
                self._settle()

    def _on_read(self, batch: _Batch) -> None:
        """The broker has read the whole batch."""
        if batch is not self._batch:
            return
        if batch.presence.reads_own_topics:
            self._loop.call_later(ECHO_SECONDS, self._settle)
        else:
            batch.echoed.update(batch.ids)
            self._settle()

    def _settle(self) -> None:
        assert self._batch is not None
        batch, self._batch = self._batch, None
        self._loop.cancel(self._settle)
        self.queue.mark_sent(batch.echoed)
        self.is_denied = not batch.echoed and batch.presence.is_current
        backed_off = min(max(2 * self._retry_seconds, ECHO_SECONDS), LONGEST_RETRY_SECONDS)
        self._retry_seconds = backed_off if self.is_denied else BATCH_SECONDS
        if self.is_denied or len(batch.ids) == BATCH:
            self._is_resting = True
            self._loop.call_later(self._retry_seconds, self._end_rest)
        else:
            self._on_ready()

    def _end_rest(self) -> None:
        self._is_resting = False
        self._on_ready()
