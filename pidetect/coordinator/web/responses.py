"""What the routes have in common."""

from http import HTTPStatus
from typing import TypeVar
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from pidetect.mqtt import messages

JSON = "application/json"
MAX_BODY_BYTES = messages.MAX_BYTES[messages.Request]
"""A body goes on to a camera as a request."""

Found = TypeVar("Found")


def as_json(value: object) -> Response:
    return Response(messages.encode(value), media_type=JSON)


def as_page(request: Request, items: object, cursor: str | None) -> Response:
    response = as_json(items)
    if cursor:
        onward = urlencode({**request.query_params, "cursor": cursor})
        response.headers["Link"] = f'<{request.url.path.rpartition("/")[2]}?{onward}>; rel="next"'
    return response


def found(value: Found | None, what: str) -> Found:
    if value is None:
        raise HTTPException(HTTPStatus.NOT_FOUND, f"there is no such {what}")
    return value


async def read_body(request: Request, kind: type[messages.Message]) -> messages.Message:
    body = b""
    async for piece in request.stream():
        body += piece
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, f"a body may have up to {MAX_BODY_BYTES} bytes")
    return messages.decode(body, kind, MAX_BODY_BYTES)
