"""A connection that stays subscribed, and can say why it is down."""

import logging
import sys
import threading
from collections.abc import Callable, Sequence

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from pidetect.mqtt.client import KEEPALIVE_SECONDS, BrokerError, explain_failure, make_client
from pidetect.settings.mqtt import MqttSettings

CLOSING_SECONDS = 1

log = logging.getLogger(__name__)


class Listener:
    """Calls `on_message` on a thread of its own, from `open` until `close`.

    With a `session` name the broker holds messages while the listener is down, and until each is
    acknowledged through `client.ack`. Without one it holds nothing.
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
        self._refused = False

        self.client = make_client(settings, session, clean_session=not session, manual_ack=bool(session))
        self.client.on_connect = lambda _client, _data, _flags, reason, _more: self._connected(reason)
        self.client.on_subscribe = lambda _client, _data, _id, reasons, _more: self._subscribed(reasons)
        self.client.on_connect_fail = self._unreachable
        self.client.on_disconnect = lambda *_: self._disconnected()
        self.client.on_message = self._deliver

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
        self.client.disconnect()
        # paho waits without a limit for its thread, which a stalled broker can hold.
        stopping = threading.Thread(target=self.client.loop_stop, daemon=True)
        stopping.start()
        stopping.join(CLOSING_SECONDS)

    def _connected(self, reason: ReasonCode) -> None:
        self._refused = reason.is_failure
        if self._refused:
            self._settle(explain_failure(self._settings, reason))
        else:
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
        if not self._refused:
            self._settle(explain_failure(self._settings, ConnectionError()))

    def _settle(self, problem: str | None) -> None:
        self.problem = problem
        self._tried.set()

    def _deliver(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        try:
            self._on_message(message)
        except Exception:  # It would end paho's thread, while the client still claimed to be connected.
            log.exception("Could not handle a message")
