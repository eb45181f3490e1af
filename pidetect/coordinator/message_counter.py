"""Counts messages, and logs bad ones at a limited rate."""

import logging
import math
import threading
import time

from pidetect.errors import MessageError

LOG_SECONDS = 60.0
"""The least time between two lines about bad messages."""
SHOWN_TOPIC_LENGTH = 200
"""Characters of a bad message's topic that are reported. MQTT allows 65,535."""

log = logging.getLogger(__name__)


class MessageCounter:
    def __init__(self) -> None:
        self.received = 0
        self.rejected = 0
        self.last_rejection: str | None = None
        self._lock = threading.Lock()
        self._logged = -math.inf

    def count(self) -> None:
        with self._lock:
            self.received += 1

    def reject(self, topic: str, error: MessageError) -> None:
        with self._lock:
            self.rejected += 1
            self.last_rejection = f"{topic[:SHOWN_TOPIC_LENGTH]}: {error}"
            if time.monotonic() - self._logged >= LOG_SECONDS:
                self._logged = time.monotonic()
                log.warning("Dropped a bad message (%d so far): %r", self.rejected, self.last_rejection)
