"""A connection that stays subscribed, and can say why it is down."""

import logging
import sys
import threading
from collections.abc import Callable, Sequence

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from pidetect.mqtt.client import KEEPALIVE_SECONDS, BrokerError, explain_failure, make_client
from pidetect.settings.mqtt import MqttSettings

CLOSING_SECONDS = 1
RETRY_SECONDS = 1
"""Sooner than cameras retry, since a broker that restarts empty holds nothing until we are back."""
MAX_IN_FLIGHT = 10_000
"""Mosquitto's own choice is 20, and it drops what does not fit in a queue of 1,000 behind them."""
MAX_PACKET_BYTES = 16 * 1024 * 1024
"""paho holds a whole message, several times over, before its size can be checked."""
NEVER_EXPIRES = 0xFFFFFFFF

log = logging.getLogger(__name__)


class Listener:
    """Calls `on_message` on a thread of its own, from `open` until `close`.

    With a `session` name the broker holds messages while the listener is down, and until each is
    acknowledged through `client.ack`. Without one it holds nothing.

    It speaks MQTT 5, in which a client can set limits, unless the broker knows only 3.1.1.
    """

    def __init__(
        self,
        settings: MqttSettings,
        filters: Sequence[str],
        on_message: Callable[[MQTTMessage], None],
        session: str = "",
    ) -> None:
        self.problem: str | None = explain_failure(settings, TimeoutError())
        """Why it is not subscribed."""
        self._settings = settings
        self._subscriptions = [(topic, 1 if session else 0) for topic in filters]
        self._on_message = on_message
        self._tried = threading.Event()
        self._session = session
        self._refused = False
        # The first connection only asks whether the broker knows MQTT 5. It sets no limits, because
        # amqtt reads them as the start of a long name and waits for the rest.
        self._probing = True
        self.client = self._make_client("", _properties())

    def open(self, patience: float = KEEPALIVE_SECONDS) -> None:
        """Returns once the first attempt has succeeded or failed. It goes on trying either way."""
        self.client.loop_start()
        self._tried.wait(patience)

    def open_or_raise(self) -> None:
        self.open()
        if problem := self.problem:
            self.close()
            raise BrokerError(problem)

    def close(self) -> None:
        self._probing = False
        self.client.disconnect()
        # paho waits without a limit for its thread, which a stalled broker can hold.
        stopping = threading.Thread(target=self.client.loop_stop, daemon=True)
        stopping.start()
        stopping.join(CLOSING_SECONDS)

    def _make_client(self, session: str, properties: Properties | None) -> Client:
        client = make_client(
            self._settings,
            session,
            clean_session=not session,
            manual_ack=bool(session),
            properties=properties,
        )
        client.reconnect_delay_set(RETRY_SECONDS, RETRY_SECONDS)
        client.on_connect = lambda _client, _data, _flags, reason, _more: self._connected(reason)
        client.on_subscribe = lambda _client, _data, _id, reasons, _more: self._subscribed(reasons)
        client.on_connect_fail = self._unreachable
        client.on_disconnect = lambda *_: self._disconnected()
        client.on_message = self._deliver
        return client

    def _end_probe(self, limits: Properties | None) -> None:
        """Replaces the probe with the real connection: MQTT 5 with these limits, or else 3.1.1."""
        self._probing = False
        self.client.on_disconnect = None
        self.client.disconnect()
        self.client.loop_stop()
        self.client = self._make_client(self._session, limits)
        self.client.loop_start()

    def _connected(self, reason: ReasonCode) -> None:
        self._refused = reason.is_failure
        if self._probing and reason == "Unsupported protocol version":
            self._end_probe(None)
        elif self._refused:
            self._settle(explain_failure(self._settings, reason))
        elif self._probing:
            self._end_probe(_limits(lasting=bool(self._session)))
        else:
            self._subscribe()

    def _subscribe(self) -> None:
        self.client.subscribe(self._subscriptions)

    def _subscribed(self, reasons: list[ReasonCode]) -> None:
        refused = any(reason.is_failure for reason in reasons)
        broker = f"the broker at {self._settings.address}"
        self._settle(f"{broker} refused a subscription: check its ACL" if refused else None)

    def _unreachable(self, _client: Client, _data: object) -> None:
        # paho calls this while it handles the exception, but does not pass it on.
        error = sys.exception()
        assert isinstance(error, Exception)
        self._settle(explain_failure(self._settings, error))

    def _disconnected(self) -> None:
        if self._refused:
            return
        if self._probing:
            self._end_probe(None)  # Some older brokers just hang up.
        else:
            self._settle(explain_failure(self._settings, ConnectionError()))

    def _settle(self, problem: str | None) -> None:
        self.problem = problem
        self._tried.set()

    def _deliver(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        try:
            self._on_message(message)
        except Exception:  # It would end paho's thread, while the client still claimed to be connected.
            log.exception("Could not handle a message")


def _limits(lasting: bool) -> Properties:
    limits = _properties()
    limits.ReceiveMaximum = MAX_IN_FLIGHT
    limits.MaximumPacketSize = MAX_PACKET_BYTES
    limits.SessionExpiryInterval = NEVER_EXPIRES if lasting else 0
    return limits


def _properties() -> Properties:
    return Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call, unused-ignore]
