"""Everything that one camera says to the broker and hears from it."""

import logging
import time
from collections import deque
from collections.abc import Callable
from functools import partial

from paho.mqtt.client import MQTTMessage

from pidetect.mqtt.home_assistant import BIRTH_TOPIC
from pidetect.mqtt.link import Answered, Connected, Link, Receipt
from pidetect.mqtt.messages import Status, encode
from pidetect.mqtt.topics import ONLINE, Topics
from pidetect.node.main_loop import Inbox
from pidetect.node.uplink.discovery import Discovery
from pidetect.node.uplink.foreground import ForegroundStream
from pidetect.node.uplink.outbox import Outbox
from pidetect.node.uplink.presence import Presence
from pidetect.node.uplink.remote import Controlled, Remote
from pidetect.node.uplink.sender import Courier
from pidetect.scene.observation import SceneEvent
from pidetect.settings.schema import Settings

log = logging.getLogger(__name__)

UNWRITTEN_VIEWS = 16


class Uplink:
    """For the main thread, except for `stream` and `publish_view`."""

    def __init__(
        self,
        settings: Settings,
        run: str,
        inbox: Inbox,
        status: Callable[[], Status],
        daemon: Controlled,
    ) -> None:
        self.topics = Topics(settings.mqtt.prefix, settings.name)
        # An id of the run's own, not the camera's, lets two clones of one card connect at once.
        self.link = Link(settings.mqtt, f"pidetect-{run}", self.topics.availability, inbox.wake)
        self.outbox = Outbox(settings.state_dir, settings.name, run)
        self.stream = ForegroundStream(self.link, self.topics.foreground, settings.name, run)
        self.presence = Presence(self.link, self.topics, run, status)
        self.courier = Courier(self.outbox, self.link, self.presence, self.topics.event)
        self._discovery = Discovery(self.link, settings)
        self._settings = settings
        self._inbox = inbox
        self._remote = Remote(daemon, partial(self.link.publish, self.topics.response))
        self._views: deque[Receipt] = deque(maxlen=UNWRITTEN_VIEWS)
        self._show_motion()

    @property
    def backlog(self) -> int:
        """Messages that have yet to go."""
        return len(self.outbox) + self.stream.waiting

    @property
    def busy(self) -> bool:
        """Whether events are on their way, which calls for `tend` more often."""
        return self.link.connected and len(self.outbox) > 0 and not self.presence.denial

    def configure(self, settings: Settings) -> None:
        """The name, the prefix and the state folder must stay as they are."""
        self._settings = settings
        self.link.configure(settings.mqtt)
        self._discovery.configure(settings)
        self._subscribe_to_requests()
        self._show_motion()
        self.presence.status_changed()

    def report(self, events: list[SceneEvent]) -> None:
        self.outbox.add(events)
        self._show_motion()

    def end_motion(self) -> None:
        """At a stop, for a frame loop that is stuck and cannot do so itself."""
        self.stream.end()
        self.outbox.end_episodes("stopped")
        self._show_motion()

    def publish_view(self, view: object) -> None:
        with self.link.lock:
            if self.link.connected and (len(self._views) < UNWRITTEN_VIEWS or self._views[0].finished):
                self._views.append(self.link.publish(self.topics.view, encode(view), qos=0))

    def listen(self, timeout: float) -> bool:
        """Wait for the broker or the inbox, and act on what the broker says. True calls for a `tend`."""
        connected = False
        for news in self.link.wait(timeout, self._inbox.descriptor):
            match news:
                case Answered(probe):
                    self.stream.on_answer(probe)
                case Connected():
                    self._on_connect()
                    connected = True
                case MQTTMessage(retain=False):
                    self._on_message(news.topic, bytes(news.payload))
                case MQTTMessage():
                    self._on_retained(news.topic, bytes(news.payload))
        return connected

    def tend(self, now: float, frame: int) -> None:
        self.outbox.tend(now, frame)
        self.presence.tend(now)
        self.courier.tend(now)
        self._discovery.tend(now)

    def close(self, deadline: float) -> None:
        """Say `offline`. If the broker does not confirm that in time, it is left to publish the will."""
        farewell = self.presence.leave()
        while self.link.connected and not farewell.finished and time.monotonic() < deadline:
            self.link.wait(deadline - time.monotonic(), self._inbox.descriptor)
            self._inbox.silence()
        self.link.close(cancel_will=farewell.finished)
        self.outbox.close()

    def _show_motion(self) -> None:
        self.presence.set_motion(self._settings.scene.zones, self.outbox.moving)

    def _subscribe_to_requests(self) -> None:
        if self._settings.remote.allowed:
            self.link.subscribe(self.topics.request)

    def _on_connect(self) -> None:
        log.info("Connected to the broker at %s, as %s", self._settings.mqtt.address, self.topics.root)
        self._views.clear()
        self._remote.on_connect()
        self._subscribe_to_requests()
        self._discovery.on_connect()
        self.courier.on_connect()
        self.presence.on_connect()
        self.stream.on_connect()

    def _on_message(self, topic: str, payload: bytes) -> None:
        if topic == self.topics.event:
            self.courier.on_event(payload)
        elif topic == self.topics.status:
            self.presence.on_status(payload)
        elif topic == self.topics.availability:
            self.presence.on_availability(payload)
        elif topic == self.topics.request:
            self._remote.on_request(payload)
        elif topic == BIRTH_TOPIC and payload == ONLINE:
            self._discovery.publish_soon()
            self.presence.announce_soon()

    def _on_retained(self, topic: str, payload: bytes) -> None:
        """What the broker kept from before we subscribed. It proves nothing, and commands nothing."""
        if topic == self._discovery.topic:
            self._discovery.on_retained(payload)
        elif topic.startswith(f"{self.topics.root}/zone/"):
            self.presence.on_retained_zone(topic)
