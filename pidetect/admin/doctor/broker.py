"""Checks the broker under a client id of its own, and never publishes beside a camera that is online."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from pidetect.admin.doctor.finding import CheckContext, Finding, failure, passed, skipped, warning
from pidetect.errors import MessageError, PidetectError
from pidetect.mqtt.client import BrokerError, ClientOptions, explain_failure, make_client
from pidetect.mqtt.messages import Status, V, decode, encode
from pidetect.mqtt.topics import ONLINE, Topics
from pidetect.settings.mqtt import MqttSettings
from pidetect.version import VERSION

ANSWER_SECONDS = 5.0
ECHO_SECONDS = 3.0
POLL_SECONDS = 0.1


class _Probe:
    """A connection that listens to the camera's `status` and `availability`."""

    def __init__(self, settings: MqttSettings, topics: Topics) -> None:
        self.heard: dict[str, bytes] = {}
        self._settings = settings
        self._topics = topics
        self._refusal: ReasonCode | None = None
        self._acknowledged = 0
        self.client = make_client(settings, ClientOptions(f"pidetect-doctor-{time.monotonic_ns() % 10**7}"))
        self.client.on_connect = self._on_connect
        self.client.on_subscribe = self._on_subscribe
        self.client.on_message = self._on_message

    def connect(self) -> None:
        try:
            self.client.reconnect()
        except (OSError, UnicodeError) as error:
            raise BrokerError(explain_failure(self._settings, error)) from None
        self._expect(self.client.is_connected)
        # Retained messages follow their subscription's answer, so only a later answer shows that all came.
        self.client.subscribe([(self._topics.status, 0), (self._topics.availability, 0)])
        self.client.subscribe(self._topics.motion)
        self._expect(lambda: self._acknowledged == 2)

    def wait_for(self, condition: Callable[[], bool], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not condition() and time.monotonic() < deadline:
            if self.client.loop(POLL_SECONDS) != MQTTErrorCode.MQTT_ERR_SUCCESS:
                raise BrokerError(explain_failure(self._settings, self._refusal or ConnectionError()))
        return condition()

    def heard_run(self) -> str | None:
        with suppress(MessageError):
            return decode(self.heard.get(self._topics.status, b""), Status).run
        return None

    def _expect(self, condition: Callable[[], bool]) -> None:
        if not self.wait_for(condition, ANSWER_SECONDS):
            raise BrokerError(explain_failure(self._settings, TimeoutError()))

    def _on_connect(self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, _more: Any) -> None:
        self._refusal = reason if reason.is_failure else None

    def _on_subscribe(self, *_: Any) -> None:
        self._acknowledged += 1

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        self.heard[message.topic] = bytes(message.payload)


def check_connection(context: CheckContext) -> Iterator[Finding]:
    """For the coordinator, which has no status to send."""
    return check_broker(context, delivery=False)


def check_broker(context: CheckContext, *, delivery: bool = True) -> Iterator[Finding]:
    mqtt = context.settings.mqtt
    if context.daemon and any(key.startswith("mqtt.") for key in _only_the_daemons(context)):
        yield skipped("the daemon has a broker of its own in --set; its status covers that")
        return
    if context.is_service and mqtt.username and not (mqtt.password or mqtt.password_file or mqtt.cert_file):
        yield skipped("only the service can read a systemd credential; its status covers the broker")
        return
    topics = Topics(mqtt.prefix, context.settings.name)
    try:
        probe = _Probe(mqtt, topics)
        try:
            probe.connect()
            yield passed(f"connected to {mqtt.address}{' with TLS' if mqtt.encrypted else ''}")
            if delivery:
                yield _check_delivery(context, probe, topics)
        finally:
            probe.client.disconnect()
    except PidetectError as error:
        yield failure(str(error))


def _only_the_daemons(context: CheckContext) -> set[str]:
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
        probe.client.publish(topics.status, own, qos=1)
        is_heard = probe.wait_for(lambda: probe.heard.get(topics.status) == own, ECHO_SECONDS)
    if is_heard:
        return passed(f"{topics.status} comes back")
    return failure(
        f"{topics.status} does not come back, so events would wait: "
        f"the broker's ACL must let this camera read and write under {topics.root}/"
    )
