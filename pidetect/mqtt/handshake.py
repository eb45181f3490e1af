"""One attempt to connect to the broker, which blocks until it is accepted or has failed."""

import select
import time
from contextlib import suppress

from paho.mqtt.client import Client
from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from pidetect.mqtt.client import BrokerError, ClientOptions, explain_failure, make_client
from pidetect.settings.mqtt import MqttSettings

MAX_IN_FLIGHT = 10_000
"""Messages. Mosquitto's own choice is 20, and it drops what does not fit in a queue of 1,000 behind them."""
MAX_PACKET_BYTES = 16 * 1024 * 1024
"""paho holds a whole message, several times over, before its size can be checked."""
ANSWER_SECONDS = 10
"""For CONNACK. A small broker can take seconds over a password."""
SECOND_PROBE_SECONDS = 2
"""A broker that has just answered in 3.1.1 is given this long, well within any keepalive."""
NEVER_EXPIRES = 0xFFFFFFFF
"""MQTT 5's Session Expiry Interval for a session that lasts."""


def connect(settings: MqttSettings, options: ClientOptions) -> Client:
    """A connected client. Raises BrokerError, or SettingsError for a password or certificate file."""
    try:
        client, answer = _negotiate(settings, options)
    except OSError as error:
        raise BrokerError(explain_failure(settings, error)) from None
    if answer.is_failure:
        raise BrokerError(explain_failure(settings, answer))
    return client


def close_socket(client: Client) -> None:
    if sock := client.socket():
        sock.close()


def _negotiate(settings: MqttSettings, options: ClientOptions) -> tuple[Client, ReasonCode]:
    """Each connection settles its version anew, so one bad moment is never remembered."""
    speaks_mqtt5 = _speaks_mqtt5(settings, ANSWER_SECONDS) if options.prefer_mqtt5 else False
    client = make_client(settings, options, _limits(options) if speaks_mqtt5 else None)
    answer = _handshake(client)
    # Some older brokers hang up at MQTT 5, but so may any that is starting. This one has started now.
    if speaks_mqtt5 is None:
        with suppress(TimeoutError):
            speaks_mqtt5 = _speaks_mqtt5(settings, SECOND_PROBE_SECONDS)
        if speaks_mqtt5:
            client.disconnect()
            client = make_client(settings, options, _limits(options))
            answer = _handshake(client)
    return client, answer


def _speaks_mqtt5(settings: MqttSettings, timeout: float) -> bool | None:
    """None if it hangs up. This asks without limits, since amqtt reads them as the start of a long name."""
    probe = make_client(settings, ClientOptions(), _properties())
    try:
        answer = _handshake(probe, timeout)
    except ConnectionResetError:
        return None
    probe.disconnect()
    return answer != "Unsupported protocol version"


def _handshake(client: Client, timeout: float = ANSWER_SECONDS) -> ReasonCode:
    """The broker's CONNACK. Raises OSError if none comes."""
    answers: list[ReasonCode] = []
    client.on_connect = lambda _client, _data, _flags, reason, _properties: answers.append(reason)
    deadline = time.monotonic() + timeout
    client.reconnect()
    while not answers:
        if (sock := client.socket()) is None:
            raise ConnectionResetError
        poll = select.poll()
        poll.register(sock, select.POLLIN)
        if not poll.poll(max(deadline - time.monotonic(), 0) * 1000):
            close_socket(client)
            raise TimeoutError
        try:
            is_open = client.loop_read() == MQTTErrorCode.MQTT_ERR_SUCCESS
        except Exception:  # paho trips over some malformed packets, as from a web server
            is_open = False
        if not (is_open or answers):
            close_socket(client)
            raise ConnectionResetError
    return answers[0]


def _limits(options: ClientOptions) -> Properties:
    limits = _properties()
    limits.ReceiveMaximum = MAX_IN_FLIGHT
    limits.MaximumPacketSize = MAX_PACKET_BYTES
    limits.SessionExpiryInterval = NEVER_EXPIRES if options.persistent else 0
    return limits


def _properties() -> Properties:
    return Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call, unused-ignore]
