"""A connection to the broker that mends itself and never blocks its caller.

paho's own network thread would cost each frame a hand-over, and cannot be stopped while the broker
stalls. Here any thread writes straight to the socket, and one thread calls `wait` for the rest.
"""

import math
import random
import select
import ssl
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import TypeAlias

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.reasoncodes import ReasonCode

from pidetect.errors import SettingsError
from pidetect.mqtt.client import LONGEST_RETRY_SECONDS, explain_failure, make_client
from pidetect.mqtt.topics import OFFLINE
from pidetect.settings.mqtt import MqttSettings

FIRST_RETRY_SECONDS = 0.5
UNUSED_FILTER = "-"


class Connected:
    """The broker accepted a new connection, which has no subscriptions."""


@dataclass(frozen=True, slots=True)
class Answered:
    """The broker has read everything up to this `probe`."""

    probe: int


News: TypeAlias = Connected | Answered | MQTTMessage


class Receipt:
    """What became of one message. A lost connection leaves it unfinished for ever."""

    def __init__(self, info: MQTTMessageInfo | None) -> None:
        self._info = info
        self._finished_at: float | None = None

    @property
    def finished(self) -> bool:
        """Acknowledged, at QoS 1; written to the socket, at QoS 0."""
        return self._info is not None and not self._info.rc and self._info.is_published()

    def finished_for(self, now: float) -> float:
        """Seconds since this was first seen to be finished."""
        if self._finished_at is None and self.finished:
            self._finished_at = now
        return 0.0 if self._finished_at is None else now - self._finished_at


class Link:
    """Each connection has a fresh client, so nothing queued for a dead one lingers."""

    def __init__(
        self, settings: MqttSettings, client_id: str, will_topic: str, wake: Callable[[], None]
    ) -> None:
        """`wake` must make a `wait` that is under way return."""
        self.connected = False
        self.problem: str | None = None
        self.lock = threading.RLock()
        self._settings = settings
        self._client_id = client_id
        self._will_topic = will_topic
        self._wake = wake
        self._client: Client | None = None
        self._dialling: Future[Client] | None = None
        self._dial_at = math.inf
        self._retry_seconds = FIRST_RETRY_SECONDS
        self._refusal: ReasonCode | Exception | None = None
        self._news: list[News] = []

    @property
    def is_hopeful(self) -> bool:
        """Connected, or trying for the first time."""
        return self.problem is None and self._dial_at < math.inf

    def open(self) -> None:
        self._dial_at = 0.0

    def configure(self, settings: MqttSettings) -> None:
        """Move to another broker or login. The old broker publishes the will."""
        if settings != self._settings:
            self._hang_up()
            self._settings, self._dialling, self._dial_at = settings, None, 0.0

    def publish(self, topic: str, payload: bytes, *, qos: int = 1, retain: bool = False) -> Receipt:
        """Send from any thread. While there is no connection, the message is dropped."""
        with self.lock:
            client = self._client
            if client is None or not self.connected:
                return Receipt(None)
            info = client.publish(topic, payload, qos, retain)
            if info.rc or client.want_write():
                self._wake()
            return Receipt(info)

    def probe(self) -> int | None:
        """Ask for an `Answered`. Unsubscribing is a round trip that no ACL forbids and nobody else sees."""
        with self.lock:
            return self._client.unsubscribe(UNUSED_FILTER)[1] if self._client and self.connected else None

    def subscribe(self, *topics: str) -> None:
        with self.lock:
            if self._client and self.connected:
                self._client.subscribe([(topic, 0) for topic in topics])

    def wait(self, timeout: float, waker: int) -> list[News]:
        """Move bytes for at most `timeout` seconds, or until the descriptor `waker` is readable."""
        poll = select.poll()
        poll.register(waker, select.POLLIN)
        with self.lock:
            if self._client is None:
                self._dial()
            if self._client and (sock := self._client.socket()):
                poll.register(sock, select.POLLIN | (select.POLLOUT if self._client.want_write() else 0))
                if isinstance(sock, ssl.SSLSocket) and sock.pending():
                    timeout = 0
        poll.poll(max(timeout, 0) * 1000)
        with self.lock:
            if self._client:
                self._serve(self._client)
        news, self._news = self._news, []
        return news

    def close(self, *, cancel_will: bool) -> None:
        with self.lock:
            if self._client and cancel_will:
                self._client.disconnect()
            self._hang_up()

    def _serve(self, client: Client) -> None:
        try:
            client.loop_read()
            if client.want_write():
                client.loop_write()
            client.loop_misc()
        except Exception as error:  # paho trips over some malformed packets, as from a web server
            self._fail(ConnectionAbortedError(error))
            return
        if client.socket() is None:
            self._fail(self._refusal or ConnectionResetError())

    def _dial(self) -> None:
        if self._dialling is None:
            if time.monotonic() >= self._dial_at:
                self._dialling = Future()
                # Looking up a name cannot be interrupted, so it gets a thread that nobody waits for.
                arguments = (self._settings, self._dialling)
                threading.Thread(target=self._connect, args=arguments, name="dial", daemon=True).start()
        elif self._dialling.done():
            dialled, self._dialling = self._dialling, None
            try:
                self._client = dialled.result()
            except (OSError, ValueError) as error:
                self._fail(error)

    def _connect(self, settings: MqttSettings, dialling: Future[Client]) -> None:
        try:
            client = make_client(settings, self._client_id)
            client.will_set(self._will_topic, OFFLINE, qos=1, retain=True)
            client.on_connect = self._on_connect
            client.on_disconnect = self._on_disconnect
            client.on_message = lambda _, __, message: self._news.append(message)
            client.on_unsubscribe = lambda _, __, mid, *___: self._news.append(Answered(mid))
            client.reconnect()
            dialling.set_result(client)
        except Exception as error:
            dialling.set_exception(error)
        self._wake()

    def _on_connect(self, _: Client, __: object, ___: object, reason: ReasonCode, ____: object) -> None:
        if reason.is_failure:
            self._refusal = reason
        else:
            self.connected, self.problem, self._retry_seconds = True, None, FIRST_RETRY_SECONDS
            self._news.append(Connected())

    def _on_disconnect(self, _: Client, __: object, ___: object, reason: ReasonCode, ____: object) -> None:
        if reason == "Keep alive timeout":
            self._refusal = TimeoutError()

    def _fail(self, cause: Exception | ReasonCode) -> None:
        self._hang_up()
        self.problem = (
            str(cause) if isinstance(cause, SettingsError) else explain_failure(self._settings, cause)
        )
        # The jitter keeps a fleet from returning all at once.
        self._dial_at = time.monotonic() + self._retry_seconds * random.uniform(0.5, 1)
        self._retry_seconds = min(2 * self._retry_seconds, LONGEST_RETRY_SECONDS)

    def _hang_up(self) -> None:
        with self.lock:
            if self._client and (sock := self._client.socket()):
                sock.close()
            self._client, self._refusal, self.connected = None, None, False
