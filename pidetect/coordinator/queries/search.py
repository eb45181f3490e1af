"""A query's parameters, and the SQL that pages through `events` or `episodes` by them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Generic, NamedTuple, TypeVar, get_args

import msgspec
from msgspec import Meta, Struct

from pidetect.coordinator.tables import WHOLE_FRAME
from pidetect.database import open_for_reading
from pidetect.errors import PidetectError
from pidetect.scene.observation import EventType

MAX_PAGE = 1000
"""Rows in one answer."""
FOREVER = 1e12
"""Seconds: further from 1970 than any time in a message."""

Moment = Annotated[float, Meta(ge=-FOREVER, le=FOREVER)]
Cursor = Annotated[str, Meta(pattern=r"^-?[0-9]+(\.[0-9]+)?(e[-+][0-9]+)?_[0-9]{1,18}$")]


class SearchError(PidetectError, ValueError):
    """A query's parameters are wrong."""


class Period(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    camera: str | None = None
    since: Moment = -FOREVER
    until: Moment = FOREVER


class Search(Period, frozen=True, kw_only=True):
    zone: str | None = None
    whole_frame: bool = False
    limit: Annotated[int, Meta(ge=1, le=MAX_PAGE)] = 100
    cursor: Cursor | None = None

    def __post_init__(self) -> None:
        if self.whole_frame and self.zone is not None:
            raise ValueError("give zone or whole_frame, not both")

    @property
    def place(self) -> dict[str, str]:
        """The values that the `camera` and `zone` columns must have."""
        wanted = {"camera": self.camera, "zone": WHOLE_FRAME if self.whole_frame else self.zone}
        return {column: value for column, value in wanted.items() if value is not None}

    @property
    def upper_bound(self) -> tuple[float, int]:
        """A time and a row number: the tighter of `until` and the cursor, since an index seeks to one."""
        time, _, number = (self.cursor or f"{FOREVER}_0").partition("_")
        return min((self.until, 0), (float(time), int(number)))


class EventSearch(Search, frozen=True, kw_only=True):
    """The parameters of `GET /api/events`."""

    type: EventType | None = None

    @property
    def types(self) -> Iterable[str]:
        return [self.type] if self.type else get_args(EventType)


Item = TypeVar("Item")
AnyPeriod = TypeVar("AnyPeriod", bound=Period)
AnySearch = TypeVar("AnySearch", bound=Search)


class Page(NamedTuple, Generic[Item]):
    items: list[Item]
    """Newest first."""
    cursor: str | None
    """Leads to the next page, if there is one."""


def parse_search(parameters: Mapping[str, str], kind: type[AnyPeriod]) -> AnyPeriod:
    """Reads a query string's parameters. An empty one, as a form sends it, is left out."""
    given: dict[str, str | float] = {key: value for key, value in parameters.items() if value}
    for key in given.keys() & {"since", "until"}:
        given[key] = _unix_time(key, parameters[key])
    try:
        return msgspec.convert(given, kind, strict=False)
    except msgspec.ValidationError as error:
        raise SearchError(str(error)) from None


def find_events(path: Path, search: EventSearch) -> Page[str]:
    """As JSON."""
    with closing(open_for_reading(path)) as database:
        rows = database.execute(*statement(search, search.types, "json FROM events")).fetchall()
    return page_of(rows, search.limit)


def statement(search: Search, types: Iterable[str], source: str) -> tuple[str, dict[str, object]]:
    """SQL and its parameters, for one row more than the page holds. `source` is "COLUMN FROM TABLE"."""
    time, number = search.upper_bound
    values = {**search.place, "since": search.since, "time": time, "number": number, "rows": search.limit + 1}
    place = "".join(f" AND {column} = :{column}" for column in search.place)
    selects = (
        f"SELECT time, number, {source} WHERE type = '{kind}'{place}"
        " AND time >= :since AND (time, number) < (:time, :number)"
        for kind in types
    )
    return f"{' UNION ALL '.join(selects)} ORDER BY time DESC, number DESC LIMIT :rows", values


def page_of(rows: list[tuple[float, int, Item]], limit: int) -> Page[Item]:
    time, number, _ = rows[limit - 1] if len(rows) > limit else (None, None, None)
    return Page([item for _, _, item in rows[:limit]], None if time is None else f"{time!r}_{number}")


def all_pages(find: Callable[[AnySearch], Page[Item]], search: AnySearch) -> Iterator[list[Item]]:
    """Everything that matches. No read stays open between pages, however slow the consumer is."""
    cursor = search.cursor
    while True:
        items, cursor = find(msgspec.structs.replace(search, limit=MAX_PAGE, cursor=cursor))
        yield items
        if cursor is None:
            return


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
