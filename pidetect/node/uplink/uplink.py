"""One camera's connection to the broker: what it publishes there, and where what it receives goes."""

import logging
import time
from contextlib import suppress
from typing import Protocol

from paho.mqtt.client import MQTTMessage

from pidetect.errors import MessageError
from pidetect.mqtt.client import ClientOptions
from pidetect.mqtt.connection import Connection
from pidetect.mqtt.home_assistant import BIRTH_TOPIC
from pidetect.mqtt.messages import Request, Status, decode, encode
from pidetect.mqtt.topics import EVERY, ONLINE, Address, Topics, parse_topic
from pidetect.node.event_loop import EventLoop
from pidetect.node.uplink.counts import CountPublisher
from pidetect.node.uplink.delivery import Delivery, DeliveryOwner
from pidetect.node.uplink.discovery import Discovery
from pidetect.node.uplink.foreground import ForegroundStream
from pidetect.node.uplink.last_visit import LastVisit
from pidetect.node.uplink.motion import MotionTopics
from pidetect.node.uplink.outbox import Outbox
from pidetect.node.uplink.presence import Presence
from pidetect.node.uplink.remote import Controlled, RemoteControl
from pidetect.scene.observation import SceneEvent, TrackEvent
from pidetect.settings.schema import Settings

log = logging.getLogger(__name__)

LONGEST_RETRY_SECONDS = 4
"""Between attempts to connect, so that a fleet that is refused does not load the broker."""
MAX_UNSENT_VIEWS = 16
"""Past this many on their way to the broker, a view is dropped."""


class _Owner(Controlled, DeliveryOwner, Protocol):
    pass


class Uplink:
    """For the main thread, unless a method says otherwise."""

    def __init__(self, daemon: _Owner, run: str, loop: EventLoop) -> None:
        settings = daemon.settings
        self.topics = topics = Topics(settings.mqtt.prefix, settings.name)
        # An id of the run's own, not the camera's, lets two clones of one card connect at once.
        options = ClientOptions(
            f"pidetect-{run}",
            will_topic=topics.availability,
            prefer_mqtt5=False,
            longest_retry=LONGEST_RETRY_SECONDS,
        )
        self.connection = Connection(settings.mqtt, self._route, options=options, on_connect=self._on_connect)
        self.outbox = Outbox(settings.state_dir, settings.name, run)
        self.delivery = Delivery(self.outbox, self.connection, topics, daemon)
        self.foreground = ForegroundStream(self.connection, topics.foreground, settings, run)
        self.last_visit = LastVisit(self.connection, loop, settings, run)
        self._daemon = daemon
        self._run = run
        self._loop = loop
        self._motion = MotionTopics(self.connection, topics, settings.scene.zones)
        self._discovery = Discovery(self.connection, loop, settings)
        self._counts = CountPublisher(self.connection, loop, settings)
        self._remote = RemoteControl(
            daemon, self.connection, topics.response, lambda: self.presence.publish()
        )
        self.presence = self._new_presence()

    @property
    def backlog(self) -> int:
        """After `end_motion`: the messages that have yet to go."""
        return self.delivery.backlog + self.foreground.waiting

    @property
    def problems(self) -> dict[str, str | None]:
        """For any thread."""
        other_run = self.presence.other_run
        return {
            "broker": self.connection.problem,
            "acl": self._acl_problem() if self.connection.connected else None,
            "name": other_run and f"name clash: another camera (run {other_run}) has this name; rename one",
            "outbox": self.delivery.problem,
        }

    def report(
        self, events: list[SceneEvent], tracks: list[TrackEvent], shape: tuple[int, int], clip: str | None
    ) -> None:
        """For the frame loop. `clip` is the one that is being recorded."""
        if events:
            self._loop.post(self._motion.follow, events)
        if tracks:
            self._loop.post(self._counts.add, tracks)
        self.delivery.add(events, tracks, shape, clip)

    def publish_view(self, view: object) -> None:
        """For any thread."""
        self.connection.publish_if_room(self.topics.view, encode(view), limit=MAX_UNSENT_VIEWS, qos=0)

    def configure(self, settings: Settings) -> None:
        """The name, the prefix and the state folder must stay as they are."""
        self.connection.configure(settings.mqtt)
        self.foreground.configure(settings)
        self._discovery.configure(settings)
        self._counts.configure(settings)
        self.last_visit.configure(settings)
        self._motion.set_zones(settings.scene.zones)
        self.presence.publish_soon()

    def poll(self, timeout: float) -> bool:
        """Waits for the broker or the main loop. True if the connection's problem has changed."""
        problem = self.connection.problem
        self.connection.poll(timeout, self._loop.descriptor)
        return self.connection.problem != problem

    def end_motion(self) -> None:
        """At a stop, even if the frame loop is stuck and cannot do so itself."""
        self.foreground.end()
        self._motion.end_all()
        self.delivery.end_episodes()

    def leave(self, deadline: float) -> None:
        """Says `offline`. If the broker does not confirm that in time, it is left to publish the will."""
        self.presence.leave()
        self.connection.round_trip(self.connection.close)
        while self.connection.connected and (timeout := deadline - time.monotonic()) > 0:
            self.connection.poll(timeout)
        self.connection.close(cancel_will=False)

    def _acl_problem(self) -> str | None:
        root = self.topics.root
        if self.presence.is_denied:
            return (
                f"events wait, since the broker does not pass on {self.topics.status}: "
                f"its ACL must let this camera read and write under {root}/"
            )
        prefix = self._daemon.settings.mqtt.prefix
        return "; ".join(
            f"{kind}s wait, since the broker does not pass on {root}/{kind}: "
            f"add `pattern readwrite {prefix}/%u/{kind}` to its ACL"
            for kind in self.delivery.denied_topics
        )

    def _new_presence(self) -> Presence:
        status, on_heard = self._daemon.status, self.delivery.resume
        return Presence(self.connection, self._loop, self.topics, status, self._publish_state, on_heard)

    def _publish_state(self) -> None:
        self._motion.publish_all()
        self._counts.publish()

    def _on_connect(self) -> None:
        topics = self.topics
        log.info("Connected to the broker at %s, as %s", self._daemon.settings.mqtt.address, topics.root)
        own = [topics.availability, topics.status, topics.event, topics.track, topics.zone_motion(EVERY)]
        self.connection.subscribe(*own, topics.request)
        # Only for what an earlier run left there, which the settings may no longer allow.
        self.connection.subscribe(topics.image, topics.counts)
        self.connection.unsubscribe(topics.image, topics.counts)
        self._discovery.start()
        self.presence = self._new_presence()
        self.presence.publish()
        self.foreground.restart()
        self.last_visit.on_connect()

    def _route(self, message: MQTTMessage) -> None:
        """What the broker retained from before the subscription proves nothing, and commands nothing."""
        topic, payload = message.topic, bytes(message.payload)
        if topic == self._discovery.topic and message.retain:
            self._discovery.on_retained(payload)
        elif topic == BIRTH_TOPIC and payload == ONLINE and not message.retain:
            self._discovery.publish_soon()
            self.presence.announce_soon()
        elif address := parse_topic(self._daemon.settings.mqtt.prefix, topic):
            with suppress(MessageError):
                (self._on_retained if message.retain else self._on_live)(address, payload)

    def _on_live(self, address: Address, payload: bytes) -> None:
        match address.kind:
            case "event" | "track":
                self.delivery.on_echo(address.kind, payload)
            case "status":
                self.presence.on_status(decode(payload, Status))
            case "availability":
                self.presence.on_availability(payload)
            case "request":
                self._on_request(payload)

    def _on_retained(self, address: Address, payload: bytes) -> None:
        if address.zone is not None:
            self._motion.on_retained(address.zone)
        elif address.kind == "image":
            self.last_visit.on_retained(payload)
        elif address.kind == "counts":
            self._counts.on_retained()
        elif address.kind == "status" and (earlier := decode(payload, Status).outbox):
            self.delivery.on_earlier_status(earlier)

    def _on_request(self, payload: bytes) -> None:
        request = None
        with suppress(MessageError):  # Remote control says what is wrong with it.
            request = decode(payload, Request)
        if not (request and request.action == "fetch"):
            self._remote.on_request(payload)
        elif request.run in (None, self._run):
            self.delivery.on_fetch(request)
