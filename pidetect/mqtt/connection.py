"""A connection to the broker that reconnects by itself and never blocks its caller.

paho's own network thread would cost each frame a thread switch, and cannot be stopped while the broker
stalls. Here any thread writes straight to the socket, and one thread calls `poll` for the rest.
"""

import logging
import math
import os
import random
import select
import ssl
import threading
import time
import weakref
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from pidetect.errors import PidetectError
from pidetect.mqtt.client import KEEPALIVE_SECONDS, BrokerError, ClientOptions, explain_failure
from pidetect.mqtt.handshake import close_socket, connect
from pidetect.settings.mqtt import MqttSettings

log = logging.getLogger(__name__)

FIRST_RETRY_SECONDS = 0.5
"""The wait before the next attempt. It doubles, up to the options' `longest_retry`."""
CHECKS_PER_KEEPALIVE = 4
"""`poll` returns this often, so that paho can send its pings. A broker waits half a keepalive for one."""
UNUSED_FILTER = "-"
"""Unsubscribing from it is a round trip that no ACL forbids and nobody else sees."""


class Acknowledgement(NamedTuple):
    """A PUBACK that is owed for a message of a persistent session."""

    generation: int
    packet: int
    qos: int


class Connection:
    """Callbacks run on the thread that calls `poll`. Any thread may publish, subscribe and acknowledge.

    Each attempt has a fresh paho client, so nothing that was queued for a dead one is sent later.
    """

    def __init__(
        self,
        settings: MqttSettings,
        on_message: Callable[[MQTTMessage], None],
        filters: Sequence[str] = (),
        *,
        options: ClientOptions | None = None,
        on_connect: Callable[[], None] = lambda: None,
        on_disconnect: Callable[[], None] = lambda: None,
    ) -> None:
        """It subscribes to `filters` at each connection, and a refusal of those is a `problem`."""
        self.problem: str | None = None
        self.generation = 0
        """Counts the connections made."""
        self.lock = threading.RLock()
        self._settings = settings
        self._options = options or ClientOptions()
        self._filters = filters
        self._on_message = on_message
        self._on_connect = on_connect
        self._on_disconnect = on_disconnect
        self._client: Client | None = None
        self._attempt: Future[Client] | None = None
        self._attempt_at = math.inf
        self._attempted = threading.Event()
        self._retry_seconds = FIRST_RETRY_SECONDS
        self._timed_out = False
        self._callbacks: deque[Callable[[], object]] = deque()
        self._round_trips: dict[int | None, Callable[[], object]] = {}
        self._unconfirmed: Counter[str] = Counter()
        self._waker = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)
        weakref.finalize(self, os.close, self._waker).atexit = False

    @property
    def connected(self) -> bool:
        return self._client is not None

    @property
    def is_open(self) -> bool:
        return self._attempt_at < math.inf

    def open(self) -> None:
        """`poll` connects from now on."""
        self._attempt_at = 0.0

    def start(self, timeout: float = KEEPALIVE_SECONDS) -> None:
        """Opens it, polled by a thread of its own. Returns once the first attempt has succeeded or failed."""
        self.problem = explain_failure(self._settings, TimeoutError())
        self.open()
        threading.Thread(target=self._poll_until_closed, name="mqtt", daemon=True).start()
        self._attempted.wait(timeout)

    def start_or_raise(self) -> None:
        self.start()
        if problem := self.problem:
            self.close()
            raise BrokerError(problem)

    def configure(self, settings: MqttSettings) -> None:
        """Moves to another broker or login. The old broker publishes the will."""
        if settings != self._settings:
            self._drop()
            self._settings, self._attempt, self._attempt_at = settings, None, 0.0

    def close(self, *, cancel_will: bool = True) -> None:
        with self.lock:
            if self._client and cancel_will:
                self._client.disconnect()
            self._drop()
            self._attempt_at = math.inf
        self._wake()

    def publish(self, topic: str, payload: bytes, *, qos: int = 1, retain: bool = False) -> None:
        """While there is no connection, the message is dropped."""
        with self.lock:
            if client := self._client:
                client.publish(topic, payload, qos, retain)
                self._wake_if_unsent(client)

    def publish_if_room(self, topic: str, payload: bytes, *, limit: int, qos: int = 1) -> bool:
        """False, with nothing sent, while `limit` messages on this topic have yet to reach the broker."""
        with self.lock:
            if not self._client or self._unconfirmed[topic] >= limit:
                return False
            self._unconfirmed[topic] += 1
            self.publish(topic, payload, qos=qos)
            self.round_trip(partial(self._unconfirmed.subtract, [topic]))
            return True

    def round_trip(self, then: Callable[[], object]) -> None:
        """Calls `then` once the broker has read all that was sent so far, unless the connection is lost."""
        with self.lock:
            if client := self._client:
                self._round_trips[client.unsubscribe(UNUSED_FILTER)[1]] = then
                self._wake_if_unsent(client)

    def subscribe(self, *filters: str) -> None:
        """For this connection only."""
        with self.lock:
            if client := self._client:
                client.subscribe([(each, 1 if self._options.persistent else 0) for each in filters])
                self._wake_if_unsent(client)

    def unsubscribe(self, *filters: str) -> None:
        with self.lock:
            if (client := self._client) and filters:
                client.unsubscribe(list(filters))
                self._wake_if_unsent(client)

    def acknowledge(self, owed: Iterable[Acknowledgement]) -> None:
        """Those from an earlier connection are skipped: their numbers may now mean other messages."""
        with self.lock:
            if client := self._client:
                for generation, packet, qos in owed:
                    if generation == self.generation:
                        client.ack(packet, qos)
                self._wake_if_unsent(client)

    def poll(self, timeout: float, *descriptors: int) -> None:
        """Waits for the broker, one of `descriptors` or the timeout, and handles what the broker sent."""
        poll = select.poll()
        for descriptor in (self._waker, *descriptors):
            poll.register(descriptor, select.POLLIN)
        timeout = min(timeout, self._options.keepalive / CHECKS_PER_KEEPALIVE)
        has_decrypted_bytes = False
        with self.lock:
            if not self._client:
                timeout = min(timeout, self._advance_attempt())
            if self._client and (sock := self._client.socket()):
                poll.register(sock, select.POLLIN | (select.POLLOUT if self._client.want_write() else 0))
                has_decrypted_bytes = isinstance(sock, ssl.SSLSocket) and sock.pending() > 0
        ready = poll.poll(0 if has_decrypted_bytes else 1000 * max(timeout, 0))
        if (self._waker, select.POLLIN) in ready:
            os.eventfd_read(self._waker)
        with self.lock:
            if self._client:
                self._exchange(self._client, may_read=bool(ready) or has_decrypted_bytes)
        while self._callbacks:
            self._callbacks.popleft()()

    def _poll_until_closed(self) -> None:
        while self.is_open:
            try:
                self.poll(math.inf)
            except Exception:  # A fault in a callback must not end the connection.
                log.exception("Could not handle a message")

    def _wake(self) -> None:
        os.eventfd_write(self._waker, 1)

    def _wake_if_unsent(self, client: Client) -> None:
        """paho writes at once what the socket takes, and closes the socket if that fails."""
        if client.want_write() or client.socket() is None:
            self._wake()

    def _exchange(self, client: Client, *, may_read: bool) -> None:
        try:
            if may_read:
                client.loop_read()
            if client.want_write():
                client.loop_write()
            client.loop_misc()
        except Exception:  # paho trips over some malformed packets
            self._fail(explain_failure(self._settings, ConnectionAbortedError()))
        else:
            if client.socket() is None:
                cause = TimeoutError() if self._timed_out else ConnectionResetError()
                self._fail(explain_failure(self._settings, cause))

    def _advance_attempt(self) -> float:
        """Begins an attempt to connect, or takes its outcome. Returns the seconds until the next step."""
        if not self.is_open:
            return math.inf
        if self._attempt is None:
            if (wait := self._attempt_at - time.monotonic()) > 0:
                return wait
            self._attempt = Future()
            # Looking up a name cannot be interrupted, so it gets a thread that nobody waits for.
            arguments = (self._settings, self._attempt)
            threading.Thread(target=self._connect, args=arguments, name="connect", daemon=True).start()
        if not self._attempt.done():
            return math.inf
        attempt, self._attempt = self._attempt, None
        try:
            self._adopt(attempt.result())
        except PidetectError as error:
            self._fail(str(error))
        return 0

    def _connect(self, settings: MqttSettings, attempt: Future[Client]) -> None:
        try:
            attempt.set_result(connect(settings, self._options))
        except Exception as error:
            attempt.set_exception(error)
        self._wake()

    def _adopt(self, client: Client) -> None:
        client.on_message = lambda _, __, message: self._callbacks.append(partial(self._on_message, message))
        client.on_unsubscribe = lambda _, __, packet, *___: self._on_unsubscribe(packet)
        client.on_disconnect = lambda _, __, ___, reason, ____: self._note_cause(reason)
        self._client, self._retry_seconds, self._timed_out = client, FIRST_RETRY_SECONDS, False
        self.generation += 1
        if not self._filters:
            self._report(None)
        self._on_connect()
        if self._filters:
            client.on_subscribe = lambda _, __, ___, reasons, ____: self._on_subscribe(reasons)
            self.subscribe(*self._filters)

    def _on_subscribe(self, reasons: list[ReasonCode]) -> None:
        refusal = f"the broker at {self._settings.address} refused a subscription: check its ACL"
        self._report(refusal if any(reason.is_failure for reason in reasons) else None)

    def _on_unsubscribe(self, packet: int) -> None:
        if then := self._round_trips.pop(packet, None):
            self._callbacks.append(then)

    def _note_cause(self, reason: ReasonCode) -> None:
        self._timed_out = reason == "Keep alive timeout"

    def _report(self, problem: str | None) -> None:
        self.problem = problem
        self._attempted.set()

    def _fail(self, problem: str) -> None:
        if self._client:
            self._callbacks.append(self._on_disconnect)
        self._drop()
        self._report(problem)
        # The jitter keeps a fleet from returning all at once.
        self._attempt_at = time.monotonic() + self._retry_seconds * random.uniform(0.5, 1)
        self._retry_seconds = min(2 * self._retry_seconds, self._options.longest_retry)

    def _drop(self) -> None:
        with self.lock:
            if self._client:
                close_socket(self._client)
            self._client, self._round_trips, self._unconfirmed = None, {}, Counter()
