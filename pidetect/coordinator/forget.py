"""Clears what the broker retains of a camera."""

import threading
import time

from paho.mqtt.client import MQTTMessage

from pidetect.mqtt.client import KEEPALIVE_SECONDS, BrokerError
from pidetect.mqtt.home_assistant import discovery_topic
from pidetect.mqtt.listener import Listener
from pidetect.mqtt.topics import EVERY, Topics
from pidetect.settings.mqtt import MqttSettings

QUIET_SECONDS = 0.3
"""MQTT does not mark the last retained message, so a silence has to."""


def forget(settings: MqttSettings, camera: str) -> dict[str, bytes]:
    """Returns the messages that it cleared, by topic."""
    topics = Topics(settings.prefix, camera)
    found = _retained(settings, topics, camera)
    listener = Listener(settings, [topics.availability], lambda _: None)
    listener.open_or_raise()
    try:
        # Coordinators drop a camera when its availability is cleared, whether or not that was retained.
        for topic in sorted({*found, topics.availability}):
            listener.client.publish(topic, b"", qos=1, retain=True).wait_for_publish(KEEPALIVE_SECONDS)
    except RuntimeError:
        raise BrokerError(f"the broker at {settings.address} hung up: check its ACL") from None
    finally:
        listener.close()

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

    listener = Listener(settings, [f"{topics.root}/+", topics.zone_motion(EVERY), discovery], collect)
    listener.open_or_raise()
    _await_round_trip(listener, unused_filter=topics.root)
    seen = -1
    while seen < len(found):
        seen = len(found)
        time.sleep(QUIET_SECONDS)
    listener.close()
    return found


def _await_round_trip(listener: Listener, unused_filter: str) -> None:
    """The answer queues behind what the broker is sending, so a slow link is not taken for a silence."""
    answered = threading.Event()
    listener.client.on_unsubscribe = lambda *_: answered.set()
    listener.client.unsubscribe(unused_filter)
    answered.wait(KEEPALIVE_SECONDS)
