"""The camera's retained topics, and what hearing them come back says about the broker and the name."""

import time
from collections.abc import Callable, Iterable

from pidetect.errors import MessageError
from pidetect.mqtt.link import Link, Receipt
from pidetect.mqtt.messages import Status, decode, encode
from pidetect.mqtt.topics import EVERY, OFF, OFFLINE, ON, ONLINE, Topics

STATUS_SECONDS = 30
FIRST_STATUS_SECONDS = 5
"""The status at start-up has no rates yet, so the next comes early."""
ECHO_SECONDS = 3
"""A message that has not come back this long after its acknowledgement was thrown away."""
SOONEST_SECONDS = 1
"""The least time between two answers to news, so that nothing can cause a storm."""
RIVAL_SECONDS = 2.5 * STATUS_SECONDS


class Presence:
    def __init__(self, link: Link, topics: Topics, run: str, status: Callable[[], Status]) -> None:
        self.reads_own_topics = False
        self._link = link
        self._topics = topics
        self._run = run
        self._status = status
        self._motion: dict[str, bytes] = {}
        self._heard = False
        self._denied = False
        self._announce_due = False
        self._awaited: Receipt | None = None
        self._status_at = 0.0
        self._status_due = 0.0
        self._rival: str | None = None
        self._rival_at = 0.0

    @property
    def is_heard(self) -> bool:
        """Whether this connection's messages are known to get through."""
        return self._heard and self._link.connected

    @property
    def denial(self) -> str | None:
        if not (self._denied and self._link.connected):
            return None
        return (
            f"events wait, since the broker does not pass on {self._topics.status}: "
            f"its ACL must let this camera read and write under {self._topics.root}/"
        )

    @property
    def clash(self) -> str | None:
        return self._rival and f"name clash: another camera (run {self._rival}) has this name; rename one"

    def set_motion(self, zones: Iterable[str], moving: set[str | None]) -> None:
        wanted = {self._topics.motion: ON if None in moving else OFF}
        wanted |= {self._topics.zone_motion(zone): ON if zone in moving else OFF for zone in zones}
        cleared = dict.fromkeys(self._motion.keys() - wanted.keys(), b"")
        for topic, payload in (wanted | cleared).items():
            if payload != self._motion.get(topic):
                self._link.publish(topic, payload, retain=True)
        self._motion = wanted

    def status_changed(self) -> None:
        self._status_due = min(self._status_due, self._status_at + SOONEST_SECONDS)

    def announce_soon(self) -> None:
        self._announce_due = True
        self.status_changed()

    def doubt(self) -> None:
        """Something was thrown away. Repeat the state until it is heard."""
        self._heard, self._denied = False, True
        self.announce_soon()

    def on_connect(self) -> None:
        self._heard = self._denied = self.reads_own_topics = False
        self._awaited = None
        topics = self._topics
        self._link.subscribe(topics.availability, topics.status, topics.event, topics.zone_motion(EVERY))
        self._announce()

    def on_status(self, payload: bytes) -> None:
        try:
            status = decode(payload, Status)
        except MessageError:
            return
        if status.run == self._run:
            if self._denied:
                self.announce_soon()
            self._heard, self._denied, self._awaited = True, False, None
        elif status.health == "stopped":
            self._rival = None
        elif status.run:
            self._rival, self._rival_at = status.run, time.monotonic()

    def on_availability(self, payload: bytes) -> None:
        self.reads_own_topics = True
        if payload != ONLINE:
            # The late will of a run that lost its power, or of a rival. Or `pidetect forget`.
            self._rival = None
            self.announce_soon()

    def on_retained_zone(self, topic: str) -> None:
        if topic not in self._motion:
            self._link.publish(topic, b"", retain=True)

    def tend(self, now: float) -> None:
        if self._rival and now - self._rival_at > RIVAL_SECONDS:
            self._rival = None
        if not self._link.connected:
            return
        if self._awaited and self._awaited.finished_for(now) > ECHO_SECONDS:
            self._awaited = None
            self.doubt()
        if now >= self._status_due:
            publish = self._announce if self._announce_due else self._publish_status
            publish()

    def leave(self) -> Receipt:
        self._publish_status()
        return self._link.publish(self._topics.availability, OFFLINE, retain=True)

    def _announce(self) -> None:
        """The state goes first, so that it is true by the time that anyone sees `online`."""
        self._announce_due = False
        for topic, payload in self._motion.items():
            self._link.publish(topic, payload, retain=True)
        self._publish_status()
        self._link.publish(self._topics.availability, ONLINE, retain=True)

    def _publish_status(self) -> None:
        status = self._status()
        receipt = self._link.publish(self._topics.status, encode(status), retain=True)
        self._awaited = self._awaited or receipt
        self._status_at = time.monotonic()
        starting = status.uptime < FIRST_STATUS_SECONDS
        self._status_due = self._status_at + (
            FIRST_STATUS_SECONDS - status.uptime if starting else STATUS_SECONDS
        )
