"""Publishes Home Assistant's discovery message, and again whenever the settings change it."""

import math
import time

from msgspec import Struct

from pidetect.errors import MessageError
from pidetect.mqtt.connection import Connection
from pidetect.mqtt.home_assistant import BIRTH_TOPIC, device_config, discovery_topic
from pidetect.mqtt.messages import decode, encode
from pidetect.mqtt.topics import Topics
from pidetect.node.event_loop import EventLoop
from pidetect.settings.schema import Settings

SPACING_SECONDS = 1.0
"""Home Assistant skips part of a message that comes while it is still setting up the one before."""
MAX_CONFIG_BYTES = 1024 * 1024
"""Above the message for the most zones and lines, with the longest names."""


class _Component(Struct):
    platform: str


class _Retained(Struct):
    availability_topic: str
    components: dict[str, _Component]


class Discovery:
    def __init__(self, connection: Connection, loop: EventLoop, settings: Settings) -> None:
        self.topic = discovery_topic(settings.mqtt.prefix, settings.name)
        self._connection = connection
        self._loop = loop
        self._settings = settings
        self._known: dict[str, str] = {}
        """The platform of each component that Home Assistant may have been told of."""
        self._published_at = -math.inf

    def configure(self, settings: Settings) -> None:
        before, self._settings = self._settings, settings
        if (before.publish, device_config(before)) != (settings.publish, device_config(settings)):
            self._refresh()

    def start(self) -> None:
        """On each connection. The message that an earlier run left shows what has been removed since."""
        self._connection.subscribe(self.topic)
        self._refresh()

    def on_retained(self, payload: bytes) -> None:
        try:
            retained = decode(payload, _Retained, MAX_CONFIG_BYTES)
        except MessageError:
            return
        if (
            retained.availability_topic
            != Topics(self._settings.mqtt.prefix, self._settings.name).availability
        ):
            return
        if retained.components.keys() - self._known.keys():
            self._known |= {key: component.platform for key, component in retained.components.items()}
            self.publish_soon()

    def publish_soon(self) -> None:
        self._loop.call_later(self._published_at + SPACING_SECONDS - time.monotonic(), self._update)

    def _update(self) -> None:
        if not self._connection.connected:
            return
        settings = self._settings
        if not settings.publish.home_assistant:
            if self._known:
                self._publish(b"", {})
            return
        config = device_config(settings)
        present = {key: component["platform"] for key, component in config["components"].items()}
        # Leaving a component out does not remove it. It must be sent once with nothing but its platform.
        removed = {key: {"platform": platform} for key, platform in self._known.items() if key not in present}
        config["components"] = removed | config["components"]
        self._publish(encode(config), present)
        if removed:
            self.publish_soon()

    def _refresh(self) -> None:
        if self._settings.publish.home_assistant:
            self._connection.subscribe(BIRTH_TOPIC)
        self.publish_soon()

    def _publish(self, payload: bytes, components: dict[str, str]) -> None:
        self._connection.publish(self.topic, payload, retain=True)
        self._known, self._published_at = components, time.monotonic()
