"""Each camera's episodes over a period, thinned to what a time axis can show."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, NamedTuple

from msgspec import Meta

from pidetect.coordinator.queries.episodes import EpisodeFinder, EpisodeSearch
from pidetect.coordinator.queries.search import FOREVER, SearchError
from pidetect.coordinator.tables import WHOLE_FRAME
from pidetect.settings.section import MAX_NAME_LENGTH

LANES_AT_ONCE = 24
"""Cameras in one answer."""
MAX_STEPS = 240
"""The axis's resolution: about 5 pixels a step on a desktop."""
MAX_MARKS = 5000
"""In one answer. Each is a seek in an index, so with many zones the axis gets fewer steps."""
MAX_PLACES = 10_000
"""Ten for each camera of the largest fleet."""

# The episodes of one place never overlap, so those that a step skips lie wholly within that step.
_THINNED = """
WITH RECURSIVE marks (number, time, duration) AS (
    VALUES (NULL, :until + :step, NULL)
    UNION ALL
    SELECT next.number, next.time, next.duration FROM marks JOIN episodes AS next
    ON next.number = (
        SELECT number FROM episodes WHERE camera = :camera AND zone = :zone AND type = :type
        AND time < iif(marks.time >= :since, max(marks.time - :step, :since), -1e13)
        ORDER BY time DESC LIMIT 1
    )
)
SELECT number, time, duration FROM marks WHERE number IS NOT NULL
"""


class Place(NamedTuple):
    camera: str
    zone: str
    type: str


class LaneSearch(EpisodeSearch, frozen=True, kw_only=True):
    """The parameters of `GET /api/lanes`."""

    offset: Annotated[int, Meta(ge=0)] = 0


def places(database: sqlite3.Connection) -> Iterator[Place]:
    """Every camera, zone and type of episode in the history, with one seek each."""
    place = Place("", "", "")
    first = "SELECT camera, zone, type FROM episodes WHERE {} ORDER BY camera, zone, type LIMIT 1"
    conditions = ("camera = ?1 AND zone = ?2 AND type > ?3", "camera = ?1 AND zone > ?2", "camera > ?1")
    following = " UNION ALL ".join(f"SELECT * FROM ({first.format(each)})" for each in conditions)
    for _ in range(MAX_PLACES):
        if not (row := database.execute(f"{following} LIMIT 1", place).fetchone()):
            return
        yield (place := Place(*row))


def lanes(episodes: EpisodeFinder, search: LaneSearch) -> dict[str, object]:
    """The answer to `GET /api/lanes`."""
    if not -FOREVER < search.since < search.until < FOREVER:
        raise SearchError("give a since, and a later until")
    by_camera = defaultdict(list)
    for place in places(episodes.database):
        if place.type in search.types and search.place.items() <= place._asdict().items():
            by_camera[place.camera].append(place)
    shown = sorted(by_camera, key=_with_numbers_padded)[search.offset :][:LANES_AT_ONCE]
    steps = min(MAX_STEPS, MAX_MARKS / max(1, sum(len(by_camera[camera]) for camera in shown)))
    step = max((search.until - search.since) / steps, 0.001)
    marks = {
        camera: [mark for place in by_camera[camera] for mark in _marks(episodes, place, search, step)]
        for camera in shown
    }
    entries = [{"camera": camera, "marks": found} for camera, found in marks.items()]
    return {"cameras": len(by_camera), "step": step, "lanes": entries}


def _with_numbers_padded(name: str) -> str:
    """Sorts camera2 before camera10, as the page does."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(MAX_NAME_LENGTH), name.casefold())


def _marks(
    episodes: EpisodeFinder, place: Place, search: LaneSearch, step: float
) -> Iterator[tuple[object, ...]]:
    """Each as its episode's id, start, end, type and zone."""
    values = place._asdict() | {"since": search.since, "until": search.until, "step": step}
    zone = None if place.zone == WHOLE_FRAME else place.zone
    for number, start, duration in episodes.database.execute(_THINNED, values):
        end = None if number in episodes.ongoing else start + (duration or 0)
        if start >= search.since or end is None or end > search.since:
            yield number, start, end, place.type, zone
