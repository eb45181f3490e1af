"""The connection that carries events, and nothing else.

A broker holds only so much for one client. With a connection to themselves, events are never
crowded out by frames, and a disk that holds events up does not stop the live view.
"""

import threading
from collections.abc import Callable, Iterable
from typing import NamedTuple

from paho.mqtt.client import MQTTMessage

from pidetect.coordinator.session import Session
from pidetect.mqtt.listener import Listener
from pidetect.settings.mqtt import MqttSettings


class Receipt(NamedTuple):
    """What it takes to acknowledge a message."""

    connection: int
    packet: int
    qos: int


class EventListener(Listener):
    def __init__(
        self,
        settings: MqttSettings,
        filters: list[str],
        on_message: Callable[[MQTTMessage, Receipt], None],
        session: Session,
    ) -> None:
        def with_receipt(message: MQTTMessage) -> None:
            on_message(message, Receipt(self._connection, message.mid, message.qos))

        super().__init__(settings, filters, with_receipt, session.id)
        self._unwanted = sorted(session.filters - set(filters))
        self._connection = 0
        self._lock = threading.Lock()

    def acknowledge(self, receipts: Iterable[Receipt]) -> None:
        """Receipts from an earlier connection are void: their numbers may now mean other messages."""
        with self._lock:
            for connection, packet, qos in receipts:
                if connection == self._connection:
                    self.client.ack(packet, qos)

    def _subscribe(self) -> None:
        if self._unwanted:
            self.client.unsubscribe(self._unwanted)
        super()._subscribe()

    def _disconnected(self) -> None:
        with self._lock:
            self._connection += 1
        super()._disconnected()
