import logging
import os
import sys
import time

import pytest

from pidetect.node import logs


def passed(limit, *messages):
    records = [logging.makeLogRecord({"msg": "%s", "args": (message,)}) for message in messages]
    return [record.getMessage() for record in records if limit.filter(record)]


def test_an_error_that_repeats_all_day_is_logged_a_few_times_an_hour(monkeypatch):
    limit, lines = logs.RateLimit(), []
    for second in range(0, 86400, 10):
        monkeypatch.setattr(time, "monotonic", lambda second=second: second)
        lines += passed(limit, f"frame {second} is broken")
    assert len(lines) == 24 * logs.MAX_REPEATS
    assert passed(limit, "something new") == ["something new"]


def test_endlessly_different_lines_are_limited_too():
    lines = passed(logs.RateLimit(), *(f"refused {chr(0x4E00 + number)}" for number in range(1000)))
    assert len(lines) == logs.MAX_LINES + logs.MAX_REPEATS


def test_text_from_others_cannot_forge_a_line():
    assert passed(logs.RateLimit(), "100%\n\x1b[2J") == [r"100%\n\x1b[2J"]


def test_under_systemd_a_line_goes_to_the_journal_with_its_fields(monkeypatch):
    journal = pytest.importorskip("systemd.journal")
    sent = []
    monkeypatch.setattr(journal, "sendv", lambda *fields: sent.extend(fields))
    stderr = os.fstat(sys.stderr.fileno())
    monkeypatch.setenv("JOURNAL_STREAM", f"{stderr.st_dev}:{stderr.st_ino}")
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging, "raiseExceptions", True)
    monkeypatch.setattr(logging.getLogger("pidetect"), "level", logging.NOTSET)
    logs.start_logging("porch")
    logging.getLogger("pidetect.node").warning("it is down", extra={"PIDETECT_PROBLEM": "broker"})
    assert {"MESSAGE=it is down", "PRIORITY=4", "PIDETECT_CAMERA=porch", "PIDETECT_PROBLEM=broker"} <= set(
        sent
    )
