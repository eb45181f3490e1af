"""A paho client with the credentials and TLS that the settings ask for, and why it may fail to connect."""

import os
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from paho.mqtt.client import Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from pidetect.errors import PidetectError, SettingsError
from pidetect.mqtt.topics import OFFLINE
from pidetect.settings.mqtt import MqttSettings

KEEPALIVE_SECONDS = 10
"""A broker gives up on a silent client, and publishes its will, after one and a half of these."""
PASSWORD_CREDENTIAL = "mqtt-password"
MAX_PASSWORD_LENGTH = 4096
"""Characters, as for `mqtt.password`."""


class BrokerError(PidetectError, ConnectionError):
    """The broker cannot be reached, or refuses us."""


@dataclass(frozen=True)
class ClientOptions:
    client_id: str = ""
    persistent: bool = False
    """The broker holds QoS 1 messages while the client is away, and until it acknowledges each."""
    will_topic: str | None = None
    """Where the broker publishes `offline` if the client vanishes."""
    prefer_mqtt5: bool = True
    """In MQTT 5 a client can limit what it is sent. Otherwise, or if the broker lacks it, 3.1.1."""
    keepalive: int = KEEPALIVE_SECONDS
    longest_retry: float = 1.0
    """Seconds. Subscribers are back before cameras, as a restarted broker may hold nothing for them."""


def check_login(settings: MqttSettings) -> None:
    """Raise SettingsError if a file that holds a password or a certificate is missing or wrong."""
    make_client(settings, ClientOptions())


def make_client(
    settings: MqttSettings, options: ClientOptions, properties: Properties | None = None
) -> Client:
    """A client that `reconnect` connects. It speaks MQTT 5 if there are `properties`, and else 3.1.1."""
    version_5, clean = properties is not None, not options.persistent
    client = Client(
        CallbackAPIVersion.VERSION2,
        options.client_id,
        clean_session=None if version_5 else clean,
        protocol=MQTTv5 if version_5 else MQTTv311,
        manual_ack=options.persistent,
    )
    if options.will_topic:
        client.will_set(options.will_topic, OFFLINE, qos=1, retain=True)
    if settings.username is not None:
        client.username_pw_set(settings.username, _password(settings))
    if settings.encrypted:
        client.tls_set_context(_tls_context(settings))
    client.on_socket_open = _send_without_delay
    client.max_inflight_messages_set(0)  # with a limit, QoS 0 messages would overtake the others
    session: dict[str, Any] = {"clean_start": clean, "properties": properties} if version_5 else {}
    client.connect_async(settings.host, settings.broker_port, options.keepalive, **session)
    return client


def explain_failure(settings: MqttSettings, cause: Exception | ReasonCode) -> str:
    """The cause and the remedy, for an exception from connecting or a refusal passed to `on_connect`."""
    broker = f"the broker at {settings.address}"
    match cause:
        case ReasonCode() if cause in ("Not authorized", "Bad user name or password"):
            return f"{broker} refused the login (not authorised): check mqtt.username and the password"
        case ReasonCode():
            return f"{broker} refused the connection: {str(cause).lower()}"
        case ssl.SSLCertVerificationError():
            return (
                f"the certificate of {broker} is not trusted ({cause.verify_message.rstrip('.')}): "
                "check mqtt.ca_file, mqtt.host and this machine's clock"
            )
        case ssl.SSLError():
            return f"TLS with {broker} failed ({cause.reason}): check mqtt.port and mqtt.cert_file"
        case socket.gaierror():
            return f"the name of {broker} is not known: check mqtt.host and the network"
        case ConnectionRefusedError():
            return (
                f"{broker} is not listening (connection refused): start it, or check mqtt.host and mqtt.port"
            )
        case TimeoutError():
            return f"{broker} does not answer: check that it runs, and the network"
        case ConnectionError():
            return f"{broker} closed the connection: if that lasts, check mqtt.tls and mqtt.cert_file"
    return f"cannot reach {broker}: {cause}"


def _send_without_delay(_: Client, __: object, sock: Any) -> None:
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)


def _password(settings: MqttSettings) -> str | None:
    if settings.password is not None:
        return settings.password
    if settings.password_file is not None:
        return read_password(settings.password_file, "mqtt.password_file")
    if credentials := os.environ.get("CREDENTIALS_DIRECTORY"):
        credential = Path(credentials, PASSWORD_CREDENTIAL)
        if credential.exists():
            return read_password(credential, "the systemd credential")
    return None


def read_password(path: Path, key: str) -> str:
    """The file's first line. `key` is the setting to blame."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.readline(MAX_PASSWORD_LENGTH).rstrip("\n")
    except OSError as error:
        raise SettingsError(f"{key}: cannot read {path}: {error.strerror}") from error
    except UnicodeError:
        raise SettingsError(f"{key}: {path} is not UTF-8 text") from None


def _tls_context(settings: MqttSettings) -> ssl.SSLContext:
    authority, certificate, key = (_readable(settings, name) for name in ("ca_file", "cert_file", "key_file"))
    try:
        context = ssl.create_default_context(cafile=authority)
    except ssl.SSLError as error:
        raise SettingsError(f"mqtt.ca_file: {authority} holds no PEM certificate") from error
    if authority is not None:
        # Python 3.13 began to refuse an authority without `keyUsage`, as `openssl req -x509` makes them.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if certificate is not None:
        try:
            # Without a password, OpenSSL would prompt for one on the terminal.
            context.load_cert_chain(certificate, key, password="")
        except ssl.SSLError as error:
            raise SettingsError(
                f"mqtt.cert_file: {certificate} and {key or certificate} are not "
                "a PEM certificate and its unencrypted key"
            ) from error
    return context


def _readable(settings: MqttSettings, key: str) -> Path | None:
    """OpenSSL's own errors do not say which file it could not open."""
    path: Path | None = getattr(settings, key)
    if path is None:
        return None
    try:
        path.open("rb").close()
    except OSError as error:
        raise SettingsError(f"mqtt.{key}: cannot read {path}: {error.strerror}") from error
    return path
