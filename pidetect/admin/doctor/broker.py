"""Checks the broker under a client id of its own, and never publishes beside a camera that is online."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress

from paho.mqtt.client import MQTTMessage

from pidetect.admin.doctor.finding import CheckContext, Finding, failure, passed, skipped, warning
from pidetect.errors import MessageError, PidetectError
from pidetect.mqtt.client import BrokerError, ClientOptions, explain_failure
from pidetect.mqtt.connection import Connection
from pidetect.mqtt.messages import Status, V, decode, encode
from pidetect.mqtt.topics import ONLINE, Topics
from pidetect.settings.mqtt import MqttSettings
from pidetect.version import VERSION

ANSWER_SECONDS = 5.0
"""For the broker to accept the connection. It is longer than a daemon's wait between two attempts."""
ECHO_SECONDS = 3.0
"""A message that has not come back after this long was thrown away."""


class _Probe:
    """A connection that listens to the camera's `status` and `availability`."""

    def __init__(self, settings: MqttSettings, topics: Topics) -> None:
        self.heard: dict[str, bytes] = {}
        options = ClientOptions(f"pidetect-doctor-{os.urandom(3).hex()}", prefer_mqtt5=False)
        self.connection = Connection(settings, self._on_message, options=options)
        self._settings = settings
        self._topics = topics

    def connect(self) -> None:
        self.connection.open()
        self._expect(lambda: self.connection.connected)
        self.connection.subscribe(self._topics.status, self._topics.availability)
        has_retained = threading.Event()
        self.connection.round_trip(has_retained.set)
        self._expect(has_retained.is_set)

    def wait_for(self, condition: Callable[[], bool], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not condition() and (timeout := deadline - time.monotonic()) > 0:
            self.connection.poll(timeout)
            if self.connection.problem:
                raise BrokerError(self.connection.problem)
        return condition()

    def heard_run(self) -> str | None:
        with suppress(MessageError):
            return decode(self.heard.get(self._topics.status, b""), Status).run
        return None

    def _expect(self, condition: Callable[[], bool]) -> None:
        if not self.wait_for(condition, ANSWER_SECONDS):
            raise BrokerError(explain_failure(self._settings, TimeoutError()))

    def _on_message(self, message: MQTTMessage) -> None:
        self.heard[message.topic] = bytes(message.payload)


def check_connection(context: CheckContext) -> Iterator[Finding]:
    """For the coordinator, which has no status to send."""
    return check_broker(context, delivery=False)


def check_broker(context: CheckContext, *, delivery: bool = True) -> Iterator[Finding]:
    mqtt = context.settings.mqtt
    if context.daemon and any(key.startswith("mqtt.") for key in _pinned_only_in_daemon(context)):
        yield skipped("the daemon has a broker of its own in --set; its status covers that")
        return
    if context.is_service and mqtt.username and not (mqtt.password or mqtt.password_file or mqtt.cert_file):
        yield skipped("only the service can read a systemd credential; its status covers the broker")
        return
    topics = Topics(mqtt.prefix, context.settings.name)
    probe = _Probe(mqtt, topics)
    try:
        with closing(probe.connection):
            probe.connect()
            yield passed(f"connected to {mqtt.address}{' with TLS' if mqtt.encrypted else ''}")
            if delivery:
                yield _check_delivery(context, probe, topics)
    except PidetectError as error:
        yield failure(str(error))


def _pinned_only_in_daemon(context: CheckContext) -> set[str]:
    assert context.daemon is not None
    return set(context.daemon.info.pinned) - set(context.sources.pinned)


def _check_delivery(context: CheckContext, probe: _Probe, topics: Topics) -> Finding:
    """Mosquitto acknowledges a publish that its ACL throws away, so the only proof is to hear it."""
    run = context.status.run if context.status else None
    is_online = probe.heard.get(topics.availability) == ONLINE
    if run and (context.daemon_shares("mqtt") or probe.heard_run() == run):
        # A daemon that has lost the broker tries again within a few seconds.
        is_heard = probe.wait_for(lambda: probe.heard_run() == run, ANSWER_SECONDS + ECHO_SECONDS)
    elif is_online and context.unreachable:
        return passed(f"{topics.root} is online")
    elif is_online:
        return warning(
            f"a camera named {context.settings.name} is online, and is not running here: "
            "give this one another name with `pidetect config set name NAME`"
        )
    else:
        # True of the camera, not retained, and of no run, so that it misleads no subscriber.
        own = encode(
            Status(v=V, camera=context.settings.name, time=time.time(), health="stopped", version=VERSION)
        )
        probe.connection.publish(topics.status, own)
        is_heard = probe.wait_for(lambda: probe.heard.get(topics.status) == own, ECHO_SECONDS)
    if is_heard:
        return passed(f"{topics.status} comes back")
    return failure(
        f"{topics.status} does not come back, so events would wait: "
        f"the broker's ACL must let this camera read and write under {topics.root}/"
    )
