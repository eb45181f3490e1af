"""Sends a camera a request, and waits for its response."""

import asyncio
import secrets
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress

import msgspec

from pidetect.errors import PidetectError
from pidetect.mqtt.connection import Connection
from pidetect.mqtt.messages import MAX_BYTES, Request, Response, encode
from pidetect.mqtt.topics import Topics

TIMEOUT_SECONDS = 10.0
"""How long a response is waited for."""


class CameraRefusedError(PidetectError):
    """The request was not carried out."""


class ConflictError(CameraRefusedError):
    """The settings are no longer those that the change started from."""

    def __init__(self, camera: str) -> None:
        super().__init__(f"someone else has changed the zones of {camera}")


class NoAnswerError(PidetectError):
    """The request could not be sent, or nothing came back."""


class Remote:
    def __init__(self, connection: Connection, prefix: str) -> None:
        self._connection = connection
        self._prefix = prefix
        self._waiting: dict[tuple[str, object], Future[Response]] = {}

    async def ask(self, camera: str, request: Request) -> Response:
        if problem := self._connection.problem:
            raise NoAnswerError(problem)
        request = msgspec.structs.replace(request, id=secrets.token_hex(8))
        payload = encode(request)
        if len(payload) > MAX_BYTES[Request]:
            raise CameraRefusedError(f"a camera takes requests of up to {MAX_BYTES[Request]} bytes")

        answer = self._waiting[camera, request.id] = Future()
        try:
            self._connection.publish(Topics(self._prefix, camera).request, payload)
            response = await asyncio.wait_for(asyncio.wrap_future(answer), TIMEOUT_SECONDS)
        except TimeoutError:
            raise NoAnswerError(f"{camera} did not answer: check its [remote] and the broker's ACL") from None
        finally:
            del self._waiting[camera, request.id]
        if response.code == "conflict":
            raise ConflictError(camera)
        if not response.ok:
            raise CameraRefusedError(f"{camera} refused: {response.error}")
        return response

    def answer(self, response: Response) -> None:
        if waiting := self._waiting.get((response.camera, response.id)):
            with suppress(InvalidStateError):  # It came twice, or just too late.
                waiting.set_result(response)
