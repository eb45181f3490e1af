"""The history as CSV."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import msgspec

from pidetect.coordinator.queries.episodes import Episode
from pidetect.coordinator.queries.search import Item, SearchError
from pidetect.mqtt.messages import LATEST_TIME, Event

EVENT_COLUMNS = (
    *("camera", "zone", "type", "time", "time_uncertain", "duration", "reason"),
    *("episode", "seq", "frame", "id"),
)
EPISODE_COLUMNS = (
    "camera",
    "zone",
    "type",
    "duration",
    "ongoing",
    "reason",
    "time_uncertain",
    "clips",
    "episode",
)
_STARTS_A_FORMULA = ("=", "+", "-", "@")
_EVENT = msgspec.json.Decoder(Event)


def events_as_csv(pages: Iterable[list[str]]) -> Iterator[str]:
    def row(json: str) -> list[object]:
        event = _EVENT.decode(json)
        utc = datetime.fromtimestamp(event.time, UTC).isoformat(timespec="milliseconds")
        return [utc, *_cells(event, EVENT_COLUMNS)]

    return _as_csv(("utc", *EVENT_COLUMNS), pages, row)


def episodes_as_csv(pages: Iterable[list[Episode]], timezone: str) -> Iterator[str]:
    """Times are local to `timezone`, in the form that spreadsheets read as dates."""
    try:
        zone = ZoneInfo(timezone)
    except (KeyError, ValueError, OSError):
        raise SearchError("timezone must be a name such as Europe/London") from None

    def local(time: float) -> datetime:
        return datetime.fromtimestamp(min(max(time, 0), LATEST_TIME - 86400), zone)

    def row(episode: Episode) -> list[object]:
        start = local(episode.start)
        end = None if episode.end is None else f"{local(episode.end):%F %T}"
        return [f"{start:%F %T}", end, f"UTC{start:%z}", *_cells(episode, EPISODE_COLUMNS)]

    return _as_csv(("start", "end", "utc_offset", *EPISODE_COLUMNS), pages, row)


def _as_csv(
    header: Iterable[str], pages: Iterable[list[Item]], row: Callable[[Item], list[object]]
) -> Iterator[str]:
    """The header, then one piece of text for each page."""
    yield _lines([header])
    for page in pages:
        yield _lines(map(row, page))


def _cells(item: object, columns: Iterable[str]) -> Iterator[object]:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    for column in columns:
        cell = getattr(item, column)
        cell = " ".join(cell) if isinstance(cell, list) else cell
        yield f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_STARTS_A_FORMULA) else cell


def _lines(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue()
