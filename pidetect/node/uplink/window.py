"""Keeps a stream of QoS 0 messages from piling up on the way to the broker.

A socket takes megabytes without complaint, and so may a proxy or a modem, so only a round trip
shows the backlog. A probe follows the data now and then, and the time that its answer takes
says how much the link can carry.
"""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

PROBE_EVERY_SECONDS = 0.2
"""Often enough for three answers within OVERDUE_SECONDS."""
OVERDUE_SECONDS = 0.6
"""Nothing is sent while a probe has waited this long."""
PROMPT_SECONDS = 0.25
"""An answer that takes longer shows that the link is full."""
BACKLOG_SECONDS = 0.6
"""A slow link is given as much as it carries in this time."""
MAX_BYTES_IN_FLIGHT = 1_000_000
"""However fast the link is. It bounds the memory that a frozen broker can cost."""


class _RoundTrip(NamedTuple):
    sent_at: float
    total: int
    """All bytes sent before it."""
    backlog: int
    """Those of them that were not known to have arrived."""


class Window:
    """For one connection. Times are counted beyond the fastest answer, which is the latency."""

    def __init__(self, send_probe: Callable[[], None]) -> None:
        self._send_probe = send_probe
        self._probes: deque[_RoundTrip] = deque()
        self._probed_at = -math.inf
        self._sent = 0
        self._arrived = 0
        self._limit: float = MAX_BYTES_IN_FLIGHT
        self._fastest: float | None = None

    def has_room(self, now: float) -> bool:
        """If not, an answer is on its way, after which it is worth asking again."""
        overdue = self._probes and now - self._probes[0].sent_at > OVERDUE_SECONDS + (self._fastest or 0)
        if self._sent - self._arrived < self._limit and not overdue:
            return True
        if not self._probes or self._probes[-1].total < self._sent:
            self._probe(now)
        return False

    def sent(self, size: int, now: float) -> None:
        self._sent += size
        if now - self._probed_at >= PROBE_EVERY_SECONDS:
            self._probe(now)

    def answered(self, now: float) -> None:
        """Probes are answered in order."""
        probe = self._probes.popleft()
        took = now - probe.sent_at
        self._arrived = probe.total
        self._fastest = took if self._fastest is None else min(took, self._fastest)
        carried = min(
            probe.backlog / max(took, 1e-6) * (self._fastest + BACKLOG_SECONDS), MAX_BYTES_IN_FLIGHT
        )
        # A prompt answer shows only that the link can carry at least so much.
        self._limit = carried if took > self._fastest + PROMPT_SECONDS else max(carried, self._limit)

    def _probe(self, now: float) -> None:
        self._probed_at = now
        self._probes.append(_RoundTrip(now, self._sent, self._sent - self._arrived))
        self._send_probe()
