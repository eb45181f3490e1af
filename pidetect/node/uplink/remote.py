"""Remote control: each `request` gets one `response`, and does only what `[remote]` allows."""

import logging
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Protocol

from msgspec import Struct

from pidetect.errors import MessageError, PidetectError
from pidetect.frame import Frame
from pidetect.mqtt.connection import Connection
from pidetect.mqtt.messages import (
    MAX_BYTES,
    MAX_TEXT,
    Request,
    Response,
    TransactionId,
    V,
    decode,
    encode,
    scene_revision,
)
from pidetect.node.uplink.snapshot import jpeg_of
from pidetect.settings.keys import quoted
from pidetect.settings.schema import Settings

log = logging.getLogger(__name__)

MAX_REQUESTS = 50
"""In each RATE_SECONDS. Far above what a person or an automation sends."""
RATE_SECONDS = 5
MAX_UNSENT_SNAPSHOTS = 4
"""On their way to the broker. More would hold up events on a slow link."""
PERMISSION_FOR_SECTION = {"detector": "detector", "scene": "zones"}


class RefusedError(PidetectError):
    """A request cannot be carried out."""

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code


class Controlled(Protocol):
    settings: Settings

    def change(self, changes: Mapping[str, object]) -> None: ...
    def pause(self, paused: bool) -> None: ...
    def relearn(self) -> None: ...
    def want_frame(self, take: Callable[[Frame], None]) -> None: ...


class _Identified(Struct):
    id: TransactionId | None = None


class RemoteControl:
    def __init__(
        self,
        daemon: Controlled,
        connection: Connection,
        response_topic: str,
        publish_status: Callable[[], None],
    ) -> None:
        self._daemon = daemon
        self._connection = connection
        self._topic = response_topic
        self._publish_status = publish_status
        self._arrivals: deque[float] = deque(maxlen=MAX_REQUESTS)

    def on_request(self, payload: bytes) -> None:
        if not self._daemon.settings.remote.allowed:
            return
        if len(payload) > MAX_BYTES[Request] or self._is_flooded():
            log.warning("Ignoring a request that is too large, or one of too many")
            return
        try:
            request = decode(payload, Request)
            self._check(request)
            self._carry_out(request)
        except PidetectError as error:
            log.warning("Refused a request: %s", error)
            code = error.code if isinstance(error, RefusedError) else None
            self._respond(_id_in(payload), error=str(error)[:MAX_TEXT], code=code)

    def _is_flooded(self) -> bool:
        now = time.monotonic()
        if len(self._arrivals) == MAX_REQUESTS and now - self._arrivals[0] < RATE_SECONDS:
            return True
        self._arrivals.append(now)
        return False

    def _check(self, request: Request) -> None:
        settings = self._daemon.settings
        for permission in _permissions(request):
            if permission not in settings.remote.allowed:
                raise RefusedError(f"not allowed: remote.{permission} is off in this camera's config")
        if request.expires is not None and (late := time.time() - request.expires) > 0:
            raise RefusedError(f"it expired {late:.1f} s before it arrived, by the camera's clock", "expired")
        if request.if_revision not in (None, scene_revision(settings.scene)):
            raise RefusedError(
                "the zones and other [scene] settings have changed since they were read", "conflict"
            )

    def _carry_out(self, request: Request) -> None:
        match request.action:
            case "set":
                self._daemon.change(request.settings)
                self._publish_status()  # first, so that whoever reads the response has the new settings
            case "pause" | "resume":
                self._daemon.pause(request.action == "pause")
                self._publish_status()
            case "relearn":
                self._daemon.relearn()
            case "snapshot":
                self._daemon.want_frame(lambda frame: self._send_snapshot(request.id, frame))
        log.info("Remote control: %s", request.action, extra={"PIDETECT_ACTION": request.action})
        if request.action != "snapshot":
            revision = request.if_revision and scene_revision(self._daemon.settings.scene)
            self._respond(request.id, scene_revision=revision)

    def _send_snapshot(self, transaction: TransactionId | None, frame: Frame) -> None:
        response = self._response(transaction, image=jpeg_of(frame, self._daemon.settings.scene.ignore))
        if not self._connection.publish_if_room(self._topic, response, limit=MAX_UNSENT_SNAPSHOTS):
            self._respond(transaction, error="earlier snapshots are still on their way")

    def _respond(self, transaction: TransactionId | None, **fields: Any) -> None:
        self._connection.publish(self._topic, self._response(transaction, **fields))

    def _response(self, transaction: TransactionId | None, **fields: Any) -> bytes:
        camera = self._daemon.settings.name
        return encode(Response(v=V, camera=camera, id=transaction, ok="error" not in fields, **fields))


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
    """Even a faulty request may have an id for its refusal to repeat."""
    with suppress(MessageError):
        return decode(payload, _Identified, MAX_BYTES[Request]).id
    return None
