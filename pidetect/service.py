"""What the daemon or the coordinator tells systemd. Run by hand, it tells nobody."""

import logging
import math
import os
import time
from collections.abc import Callable
from contextlib import suppress

log = logging.getLogger(__name__)

FEEDS_PER_PERIOD = 4
"""systemd advises two. More lets one come late."""


class Service:
    def __init__(self) -> None:
        self._notify = _notifier()
        self.watchdog_interval = _watchdog_seconds() / FEEDS_PER_PERIOD
        self._fed_at = -math.inf
        self._status = ""

    @property
    def is_supervised(self) -> bool:
        return self._notify is not None

    def ready(self) -> None:
        self._tell("READY=1")

    def reloading(self) -> None:
        self._tell(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")

    def stopping(self) -> None:
        self._tell("STOPPING=1")

    def show(self, status: str) -> None:
        if status != self._status:
            self._status = status
            self._tell(f"STATUS={' '.join(status.split())}")

    def feed_watchdog(self, now: float) -> None:
        """Call only on seeing that the frame loop has moved on."""
        if math.isfinite(self.watchdog_interval) and now - self._fed_at >= self.watchdog_interval:
            self._fed_at = now
            self._tell("WATCHDOG=1")

    def _tell(self, notice: str) -> None:
        if self._notify:
            with suppress(OSError):  # systemd is restarting itself, or gone
                self._notify(notice)


def _notifier() -> Callable[[str], object] | None:
    if not os.environ.get("NOTIFY_SOCKET"):
        return None
    try:
        from systemd.daemon import notify
    except ImportError:
        log.warning("systemd waits for a notification: install python3-systemd, or the extra [systemd]")
        return None
    notifier: Callable[[str], object] = notify
    return notifier


def _watchdog_seconds() -> float:
    microseconds = os.environ.get("WATCHDOG_USEC", "")
    return int(microseconds) / 1e6 if microseconds.isdecimal() else math.inf
