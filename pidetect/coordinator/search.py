"""Reads the history, a page at a time."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, NamedTuple, get_args

import msgspec
from msgspec import Meta, Struct

from pidetect.coordinator.tables import WHOLE_FRAME
from pidetect.database import open_for_reading
from pidetect.errors import PidetectError
from pidetect.scene.observation import EventType

MAX_PAGE = 1000

Moment = Annotated[float, Meta(ge=-1e12, le=1e12)]
Cursor = Annotated[str, Meta(pattern=r"^-?[0-9]+(\.[0-9]+)?(e[-+][0-9]+)?_[0-9]{1,18}$")]


class SearchError(PidetectError, ValueError):
    """A query's parameters are wrong."""


class Search(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The parameters of `GET /api/events`."""

    camera: str | None = None
    zone: str | None = None
    whole_frame: bool = False
    type: EventType | None = None
    since: Moment | None = None
    until: Moment | None = None
    limit: Annotated[int, Meta(ge=1, le=MAX_PAGE)] = 100
    cursor: Cursor | None = None

    def __post_init__(self) -> None:
        if self.whole_frame and self.zone is not None:
            raise ValueError("give zone or whole_frame, not both")


class Page(NamedTuple):
    events: list[str]
    """Newest first, as JSON."""
    cursor: str | None
    """Leads to the next page, if there is one."""


def parse_search(parameters: Mapping[str, str]) -> Search:
    """Reads a query string's parameters. An empty one, as a form sends it, is left out."""
    given: dict[str, str | float] = {key: value for key, value in parameters.items() if value}
    for key in given.keys() & {"since", "until"}:
        given[key] = _unix_time(key, parameters[key])
    try:
        return msgspec.convert(given, Search, strict=False)
    except msgspec.ValidationError as error:
        raise SearchError(str(error)) from None


def find_events(path: Path, search: Search) -> Page:
    with closing(open_for_reading(path)) as database:
        rows = database.execute(*statement(search)).fetchall()
    events = [json for _, _, json in rows[: search.limit]]
    if len(rows) <= search.limit:
        return Page(events, None)
    time, number, _ = rows[search.limit - 1]
    return Page(events, f"{time!r}_{number}")


def all_pages(path: Path, search: Search) -> Iterator[list[str]]:
    """Every event that matches. No read stays open between pages, however slow the consumer is."""
    cursor = search.cursor
    while True:
        events, cursor = find_events(path, msgspec.structs.replace(search, limit=MAX_PAGE, cursor=cursor))
        yield events
        if cursor is None:
            return


def statement(search: Search) -> tuple[str, dict[str, object]]:
    """SQL and its parameters, for one row more than the page holds."""
    time, number = _older_than(search)
    values: dict[str, object] = {
        "camera": search.camera,
        "zone": WHOLE_FRAME if search.whole_frame else search.zone,
        "since": search.since,
        "time": time,
        "number": number,
        "rows": search.limit + 1,
    }
    conditions = {
        "camera": "camera = :camera",
        "zone": "zone = :zone",
        "since": "time >= :since",
        "time": "(time, number) < (:time, :number)",
    }
    wanted = "".join(f" AND {sql}" for key, sql in conditions.items() if values[key] is not None)
    selects = (
        f"SELECT time, number, json FROM events WHERE type = '{kind}'{wanted}"
        for kind in get_args(EventType)
        if search.type in (None, kind)
    )
    return f"{' UNION ALL '.join(selects)} ORDER BY time DESC, number DESC LIMIT :rows", values


def _older_than(search: Search) -> tuple[float | None, int]:
    """The tighter of `until` and the cursor, since an index can seek to only one upper bound."""
    bounds = [] if search.until is None else [(search.until, 0)]
    if search.cursor:
        time, number = search.cursor.split("_")
        bounds.append((float(time), int(number)))
    return min(bounds) if bounds else (None, 0)


def _unix_time(key: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        pass
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise SearchError(f"{key} must be Unix time, or a time such as 2027-01-02T08:30:00Z") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
