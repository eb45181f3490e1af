"""Clears what the broker retains of a camera."""

import threading
import time
from contextlib import closing

from paho.mqtt.client import MQTTMessage

from pidetect.mqtt.client import KEEPALIVE_SECONDS, BrokerError
from pidetect.mqtt.connection import Connection
from pidetect.mqtt.home_assistant import discovery_topic
from pidetect.mqtt.topics import EVERY, Topics
from pidetect.settings.mqtt import MqttSettings

QUIET_SECONDS = 0.3
"""MQTT does not mark the last retained message, so a silence has to."""


def forget(settings: MqttSettings, camera: str) -> dict[str, bytes]:
    """Returns the messages that it cleared, by topic."""
    topics = Topics(settings.prefix, camera)
    found = _retained(settings, topics, camera)
    with closing(Connection(settings, lambda _: None)) as connection:
        connection.start_or_raise()
        # Coordinators drop a camera when its availability is cleared, whether or not that was retained.
        for topic in sorted({*found, topics.availability}):
            connection.publish(topic, b"", retain=True)
        _await_round_trip(connection, settings)

    # A broker acknowledges even what its ACL denies.
    left = _retained(settings, topics, camera)
    if kept := [topic for topic in sorted(found) if left.get(topic) == found[topic]]:
        raise BrokerError(f"the broker kept {', '.join(kept)}: log in as a user who may write there")
    return found


def _retained(settings: MqttSettings, topics: Topics, camera: str) -> dict[str, bytes]:
    found: dict[str, bytes] = {}
    discovery = discovery_topic(settings.prefix, camera)

    def collect(message: MQTTMessage) -> None:
        if message.retain:
            found[message.topic] = bytes(message.payload)

    filters = [f"{topics.root}/+", topics.zone_motion(EVERY), discovery]
    with closing(Connection(settings, collect, filters)) as connection:
        connection.start_or_raise()
        # The answer queues behind what the broker is sending, so a slow link is not taken for a silence.
        _await_round_trip(connection, settings)
        seen = -1
        while seen < len(found):
            seen = len(found)
            time.sleep(QUIET_SECONDS)
    return found


def _await_round_trip(connection: Connection, settings: MqttSettings) -> None:
    answered = threading.Event()
    connection.round_trip(answered.set)
    if not answered.wait(KEEPALIVE_SECONDS):
        raise BrokerError(f"the broker at {settings.address} hung up or does not answer: check its ACL")
