"""Starts joined with their ends."""

import json
import sqlite3
from collections.abc import Iterable
from typing import Literal

import msgspec
from msgspec import Struct

from pidetect.coordinator.queries.search import FOREVER, Page, Search, page_of, statement
from pidetect.coordinator.tables import WHOLE_FRAME
from pidetect.mqtt.messages import Event, EventObject

MAX_PAGE_WITH_TRACKS = 200
"""Episodes in one answer, which is then about 400 kB."""
MAX_DIGITS = 13
"""In the longest duration that an event can have."""

_EVENT = msgspec.json.Decoder(Event)


class EpisodeSearch(Search, frozen=True, kw_only=True):
    """The parameters of `GET /api/episodes`."""

    type: Literal["motion", "scene_change", "all"] = "motion"
    tracks: bool = False
    timezone: str = "UTC"
    """For the CSV."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.tracks and self.limit > MAX_PAGE_WITH_TRACKS:
            raise ValueError(f"with tracks, limit may be up to {MAX_PAGE_WITH_TRACKS}")

    @property
    def types(self) -> list[str]:
        return ["motion", "scene_change"] if self.type == "all" else [self.type]


class Episode(Struct, kw_only=True):
    """An entry of `GET /api/episodes`."""

    id: int
    camera: str
    zone: str | None
    type: str
    episode: str | int | None
    start: float
    end: float | None
    duration: float | None
    ongoing: bool
    reason: str | None
    time_uncertain: bool
    clips: list[str]
    """The files on the camera in which it starts and ends."""
    objects: tuple[EventObject, ...]
    """What set it off."""

    @property
    def last(self) -> float:
        """The latest time that can belong to it."""
        return FOREVER if self.ongoing else self.start + (self.duration or 0)


class EpisodeFinder:
    """Answers one request. `moving` are the cameras and zones that have motion now."""

    def __init__(self, database: sqlite3.Connection, moving: Iterable[tuple[str, str | None]]) -> None:
        self.database = database
        places = [(camera, zone or WHOLE_FRAME) for camera, zone in moving]
        rows = database.execute(
            "SELECT number FROM json_each(?) JOIN episodes ON number = ("
            " SELECT number FROM episodes WHERE type = 'motion'"
            " AND camera = json_extract(value, '$[0]') AND zone = json_extract(value, '$[1]')"
            " ORDER BY time DESC, number DESC LIMIT 1) WHERE end_event IS NULL",
            [json.dumps(places, ensure_ascii=False)],
        )
        self.ongoing = {number for (number,) in rows}
        """The ids of the episodes that are going on. Any other without an end has lost it."""

    def find(self, search: EpisodeSearch) -> Page[Episode]:
        """Those that overlap the period, the latest start first."""
        rows = self.database.execute(*statement(search, search.types, "number FROM episodes")).fetchall()
        if len(rows) <= search.limit and "motion" in search.types and search.since < search.until:
            rows += self._spanning_start_of(search)
        numbers, cursor = page_of(rows, search.limit)
        return Page(self.with_ids(numbers), cursor)

    def with_ids(self, numbers: list[int]) -> list[Episode]:
        rows = self.database.execute(
            "SELECT episodes.number, episodes.type, starts.json, ends.json"
            " FROM json_each(?) AS wanted JOIN episodes ON episodes.number = wanted.value"
            " LEFT JOIN events AS starts ON starts.number = start_event"
            " LEFT JOIN events AS ends ON ends.number = end_event",
            [json.dumps(numbers)],
        )
        return [self._joined(*row) for row in rows]

    def _spanning_start_of(self, search: EpisodeSearch) -> list[tuple[float, int, int]]:
        """The episodes that began before `since` and were still going on then."""
        ended = (
            "SELECT number FROM episodes INDEXED BY episodes_by_duration"
            f" WHERE digits = {digits} AND time BETWEEN :since - 1e{digits} AND :since"
            " AND time + duration > :since"
            for digits in range(1, MAX_DIGITS + 1)
        )
        time, number = min(search.upper_bound, (search.since, 0))
        values = {"since": search.since, "time": time, "number": number, "rows": search.limit + 1}
        return self.database.execute(
            "SELECT time, number, number FROM episodes NOT INDEXED"
            f" WHERE number IN (SELECT value FROM json_each(:ongoing) UNION ALL {' UNION ALL '.join(ended)})"
            f"{''.join(f' AND {column} = :{column}' for column in search.place)}"
            " AND (time, number) < (:time, :number) ORDER BY time DESC, number DESC LIMIT :rows",
            values | search.place | {"ongoing": json.dumps(list(self.ongoing))},
        ).fetchall()

    def _joined(self, number: int, kind: str, start_json: str | None, end_json: str | None) -> Episode:
        events = [_EVENT.decode(text) for text in (start_json, end_json) if text]
        first, last = events[0], events[-1]
        start = first.time if start_json else round(first.time - (first.duration or 0), 3)
        duration = round(max(0, last.time - start), 3) if last.duration is None else last.duration
        return Episode(
            id=number,
            camera=first.camera,
            zone=first.zone,
            type=kind,
            episode=first.episode,
            start=start,
            end=last.time if end_json else None,
            duration=duration if end_json else None,
            ongoing=number in self.ongoing and not end_json,
            reason=last.reason,
            time_uncertain=first.time_uncertain,
            clips=list(dict.fromkeys(event.clip for event in events if event.clip)),
            objects=first.objects,
        )
