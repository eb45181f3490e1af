"""The routes."""

import sqlite3
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from msgspec import Struct
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from pidetect.coordinator.export import as_csv
from pidetect.coordinator.hub import Hub
from pidetect.coordinator.remote import NoAnswerError, RefusedError
from pidetect.coordinator.search import SearchError, all_pages, find_events, parse_search
from pidetect.coordinator.web.access import refusal
from pidetect.coordinator.web.stream import MAX_WATCHED, Streams
from pidetect.errors import MessageError
from pidetect.mqtt import messages

STATIC = Path(__file__).parent.parent / "static"
JSON = "application/json"
MAX_BODY_BYTES = messages.MAX_BYTES[messages.Request]

STATUS_OF_ERROR: dict[type[Exception], HTTPStatus] = {
    SearchError: HTTPStatus.BAD_REQUEST,
    MessageError: HTTPStatus.BAD_REQUEST,
    ClientDisconnect: HTTPStatus.BAD_REQUEST,
    RefusedError: HTTPStatus.CONFLICT,
    sqlite3.Error: HTTPStatus.SERVICE_UNAVAILABLE,
    NoAnswerError: HTTPStatus.GATEWAY_TIMEOUT,
}


class Areas(Struct, forbid_unknown_fields=True):
    """The body of `PUT /api/zones`. The camera checks the polygons, as it does those in its file."""

    zones: dict[str, list[list[float]]]
    ignore: list[list[list[float]]]


def make_app(hub: Hub) -> Starlette:
    api = _Api(hub)
    routes = [
        Route("/cameras", api.cameras),
        Route("/events", api.events),
        Route("/events.csv", api.export),
        Route("/objects", api.objects),
        Route("/health", api.health),
        Route("/stream", api.stream),
        Route("/snapshot", api.snapshot, methods=["POST"]),
        Route("/zones", api.set_zones, methods=["PUT"]),
    ]
    return Starlette(
        routes=[Mount("/api", routes=routes), Mount("/", StaticFiles(directory=STATIC, html=True))],
        exception_handlers=dict.fromkeys([HTTPException, *STATUS_OF_ERROR], _explain),
    )


class _Api:
    """Starlette runs the plain methods in threads, so a query never stalls the streams."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._streams = Streams(hub)

    def cameras(self, _request: Request) -> Response:
        return _json(self._hub.cameras())

    def objects(self, _request: Request) -> Response:
        return _json(self._hub.recogniser.objects())

    def health(self, _request: Request) -> Response:
        return _json(self._hub.health())

    def events(self, request: Request) -> Response:
        events, cursor = find_events(self._hub.history_path, parse_search(request.query_params))
        onward = urlencode({**request.query_params, "cursor": cursor})
        headers = {"Link": f'<events?{onward}>; rel="next"'} if cursor else {}
        return Response(f"[{','.join(events)}]", headers=headers, media_type=JSON)

    def export(self, request: Request) -> Response:
        pages = all_pages(self._hub.history_path, parse_search(request.query_params))
        headers = {"Content-Disposition": 'attachment; filename="pidetect-events.csv"'}
        return StreamingResponse(as_csv(pages), headers=headers, media_type="text/csv")

    async def stream(self, request: Request) -> Response:
        names = set(request.query_params.getlist("camera"))
        if len(names) > MAX_WATCHED:
            raise HTTPException(HTTPStatus.BAD_REQUEST, f"one stream carries up to {MAX_WATCHED} cameras")
        headers = {"X-Accel-Buffering": "no"}  # or nginx would hold the events back
        return StreamingResponse(self._streams.follow(names), headers=headers, media_type="text/event-stream")

    async def snapshot(self, request: Request) -> Response:
        response = await self._hub.remote.ask(self._camera(request), messages.Request(action="snapshot"))
        if not response.image:
            raise RefusedError("the camera sent no picture")
        return Response(response.image, media_type="image/jpeg")

    async def set_zones(self, request: Request) -> Response:
        camera = self._camera(request)
        areas = messages.decode(await _body(request), Areas, MAX_BODY_BYTES)
        settings: dict[str, Any] = {"scene.zones": areas.zones, "scene.ignore": areas.ignore}
        await self._hub.remote.ask(camera, messages.Request(action="set", settings=settings))
        return Response(status_code=HTTPStatus.NO_CONTENT)

    def _camera(self, request: Request) -> str:
        """Only a listed name goes into a topic."""
        name = request.query_params.get("camera", "")
        if name not in self._hub.fleet.names():
            raise HTTPException(HTTPStatus.NOT_FOUND, "no camera has that name")
        return name


async def _body(request: Request) -> bytes:
    body = b""
    async for piece in request.stream():
        body += piece
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, f"a body may have up to {MAX_BODY_BYTES} bytes")
    return body


def _json(value: object) -> Response:
    return Response(messages.encode(value), media_type=JSON)


def _explain(_request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail, error.headers)
    status = next(status for kind, status in STATUS_OF_ERROR.items() if isinstance(error, kind))
    return refusal(status, str(error))
