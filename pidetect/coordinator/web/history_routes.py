"""The routes about the past. Starlette runs plain methods in threads, so a query never stalls a stream."""

from collections.abc import Iterator
from functools import partial
from http import HTTPStatus
from typing import Annotated

from msgspec import Meta, Raw, Struct
from msgspec.structs import replace
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from pidetect.coordinator.hub import Hub
from pidetect.coordinator.queries.episodes import Episode, EpisodeSearch
from pidetect.coordinator.queries.export import episodes_as_csv, events_as_csv
from pidetect.coordinator.queries.lanes import LaneSearch, lanes, places
from pidetect.coordinator.queries.reader import REPLAY_OBJECTS, Reader
from pidetect.coordinator.queries.search import (
    EventSearch,
    Page,
    Period,
    all_pages,
    find_events,
    parse_search,
)
from pidetect.coordinator.web.responses import as_json, as_page, found, read_body
from pidetect.recognition.gallery import LearnedObject
from pidetect.settings.section import MAX_NAME_LENGTH

MAX_ID = 2**63 - 1
"""SQLite's greatest integer."""


class Naming(Struct, forbid_unknown_fields=True):
    """The body of `PUT /api/objects/ID/name`."""

    name: Annotated[str, Meta(max_length=MAX_NAME_LENGTH)] | None


class HistoryRoutes:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self.routes = [
            Route("/events", self.events),
            Route("/events.csv", self.export_events),
            Route("/episodes", self.episodes),
            Route("/episodes.csv", self.export_episodes),
            Route("/episodes/{id:int}", self.episode),
            Route("/photos/{id:int}", self.photo),
            Route("/lanes", self.lanes),
            Route("/places", self.places),
            Route("/activity", self.activity),
            Route("/objects", self.objects),
            Route("/objects/{id:int}", self.learned_object),
            Route("/objects/{id:int}/name", self.name_object, methods=["PUT"]),
        ]

    def events(self, request: Request) -> Response:
        events, cursor = find_events(self._hub.history_path, parse_search(request.query_params, EventSearch))
        return as_page(request, [Raw(event) for event in events], cursor)

    def export_events(self, request: Request) -> Response:
        search = parse_search(request.query_params, EventSearch)
        pages = all_pages(partial(find_events, self._hub.history_path), search)
        return _download("pidetect-events.csv", events_as_csv(pages))

    def episodes(self, request: Request) -> Response:
        search = parse_search(request.query_params, EpisodeSearch)
        with Reader(self._hub) as reader:
            episodes, cursor = reader.episodes.find(search)
            return as_page(
                request, [*map(reader.with_tracks, episodes)] if search.tracks else episodes, cursor
            )

    def export_episodes(self, request: Request) -> Response:
        def find(search: EpisodeSearch) -> Page[Episode]:
            with Reader(self._hub) as reader:
                return reader.episodes.find(search)

        search = parse_search(request.query_params, EpisodeSearch)
        pages = all_pages(find, replace(search, tracks=False))
        return _download("pidetect-episodes.csv", episodes_as_csv(pages, search.timezone))

    def episode(self, request: Request) -> Response:
        with Reader(self._hub) as reader:
            episode = found(next(iter(reader.episodes.with_ids([_id(request)])), None), "episode")
            return as_json(reader.with_tracks(episode, REPLAY_OBJECTS))

    def photo(self, request: Request) -> Response:
        with Reader(self._hub) as reader:
            return Response(found(reader.photo(_id(request)), "photo"), media_type="image/jpeg")

    def lanes(self, request: Request) -> Response:
        with Reader(self._hub) as reader:
            return as_json(lanes(reader.episodes, parse_search(request.query_params, LaneSearch)))

    def places(self, _request: Request) -> Response:
        zones: dict[str, list[str]] = {}
        with Reader(self._hub) as reader:
            for place in places(reader.history):
                zones.setdefault(place.camera, []).extend(filter(None, [place.zone]))
        return as_json([{"camera": camera, "zones": names} for camera, names in zones.items()])

    def activity(self, request: Request) -> Response:
        with Reader(self._hub) as reader:
            return as_json(reader.activity(parse_search(request.query_params, Period)))

    def objects(self, _request: Request) -> Response:
        return as_json(self._hub.recogniser.objects())

    def learned_object(self, request: Request) -> Response:
        with Reader(self._hub) as reader:
            return as_json(reader.with_episodes(self._object(request)))

    async def name_object(self, request: Request) -> Response:
        name = ((await read_body(request, Naming)).name or "").strip()
        await run_in_threadpool(self._hub.recogniser.rename, self._object(request).id, name or None)
        return Response(status_code=HTTPStatus.NO_CONTENT)

    def _object(self, request: Request) -> LearnedObject:
        return found({each.id: each for each in self._hub.recogniser.objects()}.get(_id(request)), "object")


def _id(request: Request) -> int:
    return min(int(request.path_params["id"]), MAX_ID)


def _download(name: str, text: Iterator[str]) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(text, headers=headers, media_type="text/csv")
