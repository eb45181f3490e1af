"""Empties the outbox into the broker, oldest first, a batch at a time."""

from pidetect.errors import MessageError
from pidetect.mqtt.link import Link, Receipt
from pidetect.mqtt.messages import Event, decode, encode
from pidetect.node.uplink.outbox import Outbox
from pidetect.node.uplink.presence import ECHO_SECONDS, Presence

BATCH = 20
BATCH_SECONDS = 0.05
"""The pause between batches, lest a backlog overflow the broker's queue for a subscriber."""


class Courier:
    """Mosquitto acknowledges even what its ACL throws away, so an event must also be heard to come back.

    Where the camera may read only its `status`, that and the acknowledgement have to do.
    """

    def __init__(self, outbox: Outbox, link: Link, presence: Presence, topic: str) -> None:
        self.problem: str | None = None
        self._outbox = outbox
        self._link = link
        self._presence = presence
        self._topic = topic
        self._batch: list[str] = []
        self._unheard: set[str] = set()
        self._last = Receipt(None)

    def on_connect(self) -> None:
        self._batch = []

    def on_event(self, payload: bytes) -> None:
        try:
            self._unheard.discard(decode(payload, Event).id)
        except MessageError:
            return

    def tend(self, now: float) -> None:
        if not self._presence.is_heard:
            self._batch = []
            return
        if self._batch and self._last.finished:  # acknowledgements come in order
            self._settle(now)
        if not self._batch and len(self._outbox) > 0:
            self._send(self._outbox.oldest(BATCH))

    def _send(self, events: list[Event]) -> None:
        self._batch = [event.id for event in events]
        self._unheard = set(self._batch)
        for event in events:
            self._last = self._link.publish(self._topic, encode(event))

    def _settle(self, now: float) -> None:
        if not (self._unheard and self._presence.reads_own_topics):
            self._outbox.remove(self._batch)
            self._batch, self.problem = [], None
        elif self._last.finished_for(now) > ECHO_SECONDS:
            self.problem = f"events wait, since the broker does not pass on {self._topic}: check its ACL"
            self._batch = []
            self._presence.doubt()
