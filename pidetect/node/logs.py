"""The daemon's log: to the journal with its fields under systemd, else to stderr, and never a flood."""

import logging
import os
import re
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

REPEATS = 5
IN_SECONDS = 3600
MOST_KINDS = 200
"""Past this many different lines in that time, all the rest count as one."""
CONTROL_CODE = re.compile(r"[\x00-\x1f\x7f-\x9f]")


@dataclass(slots=True)
class _Tally:
    since: float
    count: int = 0


class RateLimit(logging.Filter):
    """Lets each line through a few times an hour. Lines that differ only in their numbers are the same."""

    def __init__(self) -> None:
        super().__init__()
        self._tallies: dict[str, _Tally] = {}
        self._lock = threading.Lock()

    def filter(self, record: logging.LogRecord) -> bool:
        message = record.getMessage()
        with self._lock:
            count = self._count(re.sub(r"\d+", "", message), time.monotonic())
        if count == REPEATS:
            message += " (repeats of this are not logged for an hour)"
        # Names and requests come from others, so line breaks and terminal codes are spelt out.
        record.msg, record.args = CONTROL_CODE.sub(lambda code: ascii(code[0])[1:-1], message), ()
        return count <= REPEATS

    def _count(self, line: str, now: float) -> int:
        self._tallies = {
            each: tally for each, tally in self._tallies.items() if now - tally.since < IN_SECONDS
        }
        if line not in self._tallies and len(self._tallies) >= MOST_KINDS:
            line = ""
        tally = self._tallies.setdefault(line, _Tally(now))
        tally.count += 1
        return tally.count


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
