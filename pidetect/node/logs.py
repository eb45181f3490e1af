"""The daemon's log: to the journal with its fields under systemd, else to stderr, and never a flood."""

import logging
import os
import re
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

MAX_REPEATS = 5
"""Of one line in a period: enough to show that it recurs."""
PERIOD_SECONDS = 3600
"""A fault that lasts for months then costs the card little."""
MAX_LINES = 200
"""Past this many different lines in that time, all the rest count as one."""
CONTROL_CODE = re.compile(r"[\x00-\x1f\x7f-\x9f]")


@dataclass(slots=True)
class _Repeats:
    since: float
    count: int = 0


class RateLimit(logging.Filter):
    """Lets each line through a few times an hour. Lines that differ only in their numbers are the same."""

    def __init__(self) -> None:
        super().__init__()
        self._repeats: dict[str, _Repeats] = {}
        self._lock = threading.Lock()

    def filter(self, record: logging.LogRecord) -> bool:
        message = record.getMessage()
        with self._lock:
            count = self._count(re.sub(r"\d+", "", message), time.monotonic())
        if count == MAX_REPEATS:
            message += " (repeats of this are not logged for an hour)"
        # Names and requests come from others, so line breaks and terminal codes are spelt out.
        record.msg, record.args = CONTROL_CODE.sub(lambda code: ascii(code[0])[1:-1], message), ()
        return count <= MAX_REPEATS

    def _count(self, line: str, now: float) -> int:
        self._repeats = {
            each: repeats for each, repeats in self._repeats.items() if now - repeats.since < PERIOD_SECONDS
        }
        if line not in self._repeats and len(self._repeats) >= MAX_LINES:
            line = ""
        repeats = self._repeats.setdefault(line, _Repeats(now))
        repeats.count += 1
        return repeats.count


def start_logging(camera: str) -> None:
    handler = _journal(camera) or logging.StreamHandler()
    if isinstance(handler, logging.StreamHandler):
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%H:%M:%S"))
    handler.addFilter(RateLimit())
    logging.raiseExceptions = False  # a full disk under the log is no reason to write more to it
    logging.root.handlers = [handler]
    logging.getLogger("pidetect").setLevel(logging.INFO)


def _journal(camera: str) -> logging.Handler | None:
    with suppress(OSError, ImportError):
        stderr = os.fstat(sys.stderr.fileno())
        if os.environ.get("JOURNAL_STREAM") == f"{stderr.st_dev}:{stderr.st_ino}":
            from systemd.journal import JournalHandler

            handler: logging.Handler = JournalHandler(SYSLOG_IDENTIFIER="pidetect", PIDETECT_CAMERA=camera)
            return handler
    return None
