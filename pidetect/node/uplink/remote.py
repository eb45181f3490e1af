"""Remote control: each `request` gets one `response`, and does only what `[remote]` allows."""

import logging
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Protocol

from msgspec import Struct

from pidetect.errors import MessageError, PidetectError
from pidetect.frame import Frame
from pidetect.mqtt.connection import Connection
from pidetect.mqtt.messages import MAX_BYTES, MAX_TEXT, Request, Response, TransactionId, V, decode, encode
from pidetect.node.uplink.snapshot import jpeg_of
from pidetect.settings.keys import quoted
from pidetect.settings.schema import Settings

log = logging.getLogger(__name__)

MOST_REQUESTS = 50
IN_SECONDS = 5
UNSENT_PICTURES = 4
PERMISSION_FOR_SECTION = {"detector": "detector", "scene": "zones"}


class RefusedError(PidetectError):
    """A request cannot be carried out."""


class Controlled(Protocol):
    settings: Settings

    def change(self, changes: Mapping[str, object]) -> None: ...
    def pause(self, paused: bool) -> None: ...
    def relearn(self) -> None: ...
    def want_frame(self, take: Callable[[Frame], None]) -> None: ...


class _Identified(Struct):
    id: TransactionId | None = None


class Remote:
    def __init__(self, daemon: Controlled, connection: Connection, response_topic: str) -> None:
        self._daemon = daemon
        self._connection = connection
        self._topic = response_topic
        self._arrivals: deque[float] = deque(maxlen=MOST_REQUESTS)

    def on_request(self, payload: bytes) -> None:
        if not self._daemon.settings.remote.allowed:
            return
        if len(payload) > MAX_BYTES[Request] or self._is_flooded():
            log.warning("Ignoring a request that is too large, or one of too many")
            return
        try:
            self._carry_out(decode(payload, Request))
        except PidetectError as error:
            log.warning("Refused a request: %s", error)
            self._respond(_id_in(payload), error=str(error)[:MAX_TEXT])

    def _is_flooded(self) -> bool:
        now = time.monotonic()
        if len(self._arrivals) == MOST_REQUESTS and now - self._arrivals[0] < IN_SECONDS:
            return True
        self._arrivals.append(now)
        return False

    def _carry_out(self, request: Request) -> None:
        for permission in _permissions(request):
            if permission not in self._daemon.settings.remote.allowed:
                raise RefusedError(f"not allowed: remote.{permission} is off in this camera's config")
        match request.action:
            case "set":
                self._daemon.change(request.settings)
            case "pause" | "resume":
                self._daemon.pause(request.action == "pause")
            case "relearn":
                self._daemon.relearn()
            case "snapshot":
                self._daemon.want_frame(lambda frame: self._send_picture(request.id, frame))
        log.info("Remote control: %s", request.action, extra={"PIDETECT_ACTION": request.action})
        if request.action != "snapshot":
            self._respond(request.id)

    def _send_picture(self, transaction: TransactionId | None, frame: Frame) -> None:
        picture = self._response(transaction, image=jpeg_of(frame, self._daemon.settings.scene.ignore))
        if not self._connection.publish_if_room(self._topic, picture, limit=UNSENT_PICTURES):
            self._respond(transaction, error="earlier snapshots are still on their way")

    def _respond(self, transaction: TransactionId | None, *, error: str | None = None) -> None:
        self._connection.publish(self._topic, self._response(transaction, error=error))

    def _response(
        self, transaction: TransactionId | None, *, error: str | None = None, image: bytes | None = None
    ) -> bytes:
        camera = self._daemon.settings.name
        return encode(
            Response(v=V, camera=camera, id=transaction, ok=error is None, error=error, image=image)
        )


def _permissions(request: Request) -> list[str]:
    if request.action != "set":
        return ["pause" if request.action == "resume" else request.action]
    if not request.settings:
        raise RefusedError('set needs settings, such as {"detector.mode": "pbas"}')
    permissions = []
    for key in request.settings:
        if (permission := PERMISSION_FOR_SECTION.get(key.partition(".")[0])) is None:
            raise RefusedError(f"{quoted(key)} cannot be changed remotely: only [detector] and [scene] can")
        permissions.append(permission)
    return permissions


def _id_in(payload: bytes) -> TransactionId | None:
    """Even a faulty request may say whom to tell."""
    with suppress(MessageError):
        return decode(payload, _Identified, MAX_BYTES[Request]).id
    return None
