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
NEVER_EXPIRES = 0xFFFFFFFF
"""MQTT 5's Session Expiry Interval for a session that lasts."""


def connect(settings: MqttSettings, options: ClientOptions) -> Client:
    """A connected client. Raises BrokerError, or SettingsError for a password or certificate file."""
    try:
        limits = _limits(options) if options.prefer_mqtt5 and _speaks_mqtt5(settings) else None
        client = make_client(settings, options, limits)
        answer = _handshake(client)
    except OSError as error:
        raise BrokerError(explain_failure(settings, error)) from None
    if answer.is_failure:
        raise BrokerError(explain_failure(settings, answer))
    return client


def close_socket(client: Client) -> None:
    if sock := client.socket():
        sock.close()


def _speaks_mqtt5(settings: MqttSettings) -> bool:
    """Asks without limits, because amqtt reads them as the start of a long name and waits for the rest."""
    with suppress(ConnectionResetError):
        return _probe(settings, _properties())
    # Some older brokers hang up at MQTT 5, but so may any that is starting: ask again once 3.1.1 works.
    _probe(settings, None)
    with suppress(ConnectionResetError):
        return _probe(settings, _properties())
    return False


def _probe(settings: MqttSettings, properties: Properties | None) -> bool:
    client = make_client(settings, ClientOptions(), properties)
    answer = _handshake(client)
    client.disconnect()
    return answer != "Unsupported protocol version"


def _handshake(client: Client) -> ReasonCode:
    """The broker's CONNACK. Raises OSError if none comes."""
    answers: list[ReasonCode] = []
    client.on_connect = lambda _client, _data, _flags, reason, _properties: answers.append(reason)
    deadline = time.monotonic() + client.keepalive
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
