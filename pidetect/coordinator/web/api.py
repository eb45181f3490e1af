"""The web application: the API, the metrics and the page's files."""

import sqlite3
from http import HTTPStatus
from pathlib import Path

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from pidetect.coordinator.hub import Hub
from pidetect.coordinator.queries.search import SearchError
from pidetect.coordinator.remote import CameraRefusedError, ConflictError, NoAnswerError
from pidetect.coordinator.web.access import refusal
from pidetect.coordinator.web.fleet_routes import FleetRoutes
from pidetect.coordinator.web.history_routes import HistoryRoutes
from pidetect.coordinator.web.metrics import Metrics
from pidetect.database import StateError
from pidetect.errors import MessageError

STATIC = Path(__file__).parent.parent / "static"

STATUS_OF_ERROR: dict[type[Exception], HTTPStatus] = {
    SearchError: HTTPStatus.BAD_REQUEST,
    MessageError: HTTPStatus.BAD_REQUEST,
    ClientDisconnect: HTTPStatus.BAD_REQUEST,
    CameraRefusedError: HTTPStatus.CONFLICT,
    sqlite3.Error: HTTPStatus.SERVICE_UNAVAILABLE,
    StateError: HTTPStatus.SERVICE_UNAVAILABLE,
    NoAnswerError: HTTPStatus.GATEWAY_TIMEOUT,
}


def make_app(hub: Hub) -> Starlette:
    routes = [
        Mount("/api", routes=[*FleetRoutes(hub).routes, *HistoryRoutes(hub).routes]),
        Route("/metrics", lambda _: Response(generate_latest(Metrics(hub)), media_type=CONTENT_TYPE_LATEST)),
        Mount("/", StaticFiles(directory=STATIC, html=True)),
    ]
    return Starlette(
        routes=routes, exception_handlers=dict.fromkeys([HTTPException, *STATUS_OF_ERROR], _explain)
    )


def _explain(_request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail, error.headers)
    status = next(status for kind, status in STATUS_OF_ERROR.items() if isinstance(error, kind))
    if isinstance(error, ConflictError):
        return refusal(status, str(error), code="conflict")
    return refusal(status, str(error))
