"""`status` and `availability` on one connection, and what their echoes say about the ACL and the name."""

import time
from collections.abc import Callable
from functools import partial

from pidetect.mqtt.connection import Connection
from pidetect.mqtt.messages import Status, encode
from pidetect.mqtt.topics import OFFLINE, ONLINE, Topics
from pidetect.node.event_loop import EventLoop

STATUS_SECONDS = 30
"""Between two, while nothing changes."""
FIRST_STATUS_SECONDS = 5
"""The status at start-up has no rates yet, so the next comes early."""
ECHO_SECONDS = 3
"""A message that has not come back this long after the broker read it was thrown away."""
MIN_STATUS_SECONDS = 1
"""The least time between two, so that nothing can cause a storm."""
CLASH_SECONDS = 2.5 * STATUS_SECONDS
"""Another camera with this name is taken to be gone after missing two of its statuses."""


class Presence:
    """Each connection has its own. Other threads may read its public attributes."""

    def __init__(
        self,
        connection: Connection,
        loop: EventLoop,
        topics: Topics,
        status: Callable[[], Status],
        publish_state: Callable[[], None],
        on_heard: Callable[["Presence"], None],
    ) -> None:
        """`publish_state` publishes the other retained topics."""
        self.reads_own_topics = False
        self.is_denied = False
        self.other_run: str | None = None
        """The run of another camera that has this name."""
        self._connection = connection
        self._generation = connection.generation
        self._loop = loop
        self._topics = topics
        self._status = status
        self._publish_state = publish_state
        self._on_heard = on_heard
        self._run = ""
        self._heard = False
        self._echoes = 0
        self._announce_due = True
        self._published_at = 0.0

    @property
    def is_current(self) -> bool:
        return self._connection.connected and self._connection.generation == self._generation

    @property
    def is_heard(self) -> bool:
        """Whether this connection's messages are known to get through."""
        return self._heard and self.is_current

    def publish(self) -> None:
        """The status, now. When announcing, the state goes first so that it is true once `online` is seen."""
        if not self.is_current:
            return
        announcing, self._announce_due = self._announce_due, False
        if announcing:
            self._publish_state()
        status = self._status()
        self._connection.publish(self._topics.status, encode(status), retain=True)
        if announcing:
            self._connection.publish(self._topics.availability, ONLINE, retain=True)
        self._connection.round_trip(partial(self._await_echo, self._echoes))
        self._run, self._published_at = status.run, time.monotonic()
        until_first = FIRST_STATUS_SECONDS - status.uptime
        self._loop.call_later(until_first if until_first > 0 else STATUS_SECONDS, self.publish)

    def publish_soon(self) -> None:
        self._loop.call_within(self._published_at + MIN_STATUS_SECONDS - time.monotonic(), self.publish)

    def announce_soon(self) -> None:
        self._announce_due = True
        self.publish_soon()

    def leave(self) -> None:
        self._heard = False
        self._connection.publish(self._topics.status, encode(self._status()), retain=True)
        self._connection.publish(self._topics.availability, OFFLINE, retain=True)

    def on_status(self, status: Status) -> None:
        if status.run == self._run:
            self._on_echo()
        elif status.health == "stopped":
            self._end_clash()
        elif status.run:
            self.other_run = status.run
            self._loop.call_later(CLASH_SECONDS, self._end_clash)

    def on_availability(self, payload: bytes) -> None:
        self.reads_own_topics = True
        if payload != ONLINE:
            # The late will of a run that lost its power, or of a camera with this name. Or `pidetect forget`.
            self._end_clash()
            self.announce_soon()

    def _await_echo(self, echoes_before: int) -> None:
        if self._echoes == echoes_before:
            self._loop.call_within(ECHO_SECONDS, self._on_denied)

    def _on_echo(self) -> None:
        self._echoes += 1
        self._loop.cancel(self._on_denied)
        if self.is_denied:
            self.announce_soon()
        if not self._heard:
            self._heard, self.is_denied = True, False
            self._on_heard(self)

    def _on_denied(self) -> None:
        self._heard, self.is_denied = False, True
        self.announce_soon()

    def _end_clash(self) -> None:
        self.other_run = None
