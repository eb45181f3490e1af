"""The history as CSV."""

import csv
import io
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

import msgspec

from pidetect.mqtt.messages import Event

COLUMNS = (
    "camera",
    "zone",
    "type",
    "time",
    "time_uncertain",
    "duration",
    "reason",
    "episode",
    "seq",
    "frame",
    "id",
)
_STARTS_A_FORMULA = ("=", "+", "-", "@")
_EVENT = msgspec.json.Decoder(Event)


def as_csv(pages: Iterable[list[str]]) -> Iterator[str]:
    """A header, then one piece of text for each page of events."""
    yield _lines([("utc", *COLUMNS)])
    for page in pages:
        yield _lines(_row(_EVENT.decode(json)) for json in page)


def _row(event: Event) -> list[object]:
    utc = datetime.fromtimestamp(event.time, UTC).isoformat(timespec="milliseconds")
    return [utc, *(_inert(getattr(event, column)) for column in COLUMNS)]


def _inert(cell: object) -> object:
    """Keeps a spreadsheet from running text as a formula."""
    if isinstance(cell, str) and cell.lstrip().startswith(_STARTS_A_FORMULA):
        return f"'{cell}"
    return cell


def _lines(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue()
