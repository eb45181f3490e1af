"""Decides what to fetch from cameras' outboxes: all since the last fetch, whatever the broker delivered."""

import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pidetect.mqtt.messages import Request, Response, Status
from pidetect.settings.coordinator import MAX_CAMERAS

MAX_UNANSWERED = 32
"""Requests under way at once. Their answers come to about 1 MB."""
ANSWER_SECONDS = 5.0
"""After this a request no longer counts as under way, and the camera's next status repeats it."""
MAX_SOURCES = 4 * MAX_CAMERAS
"""Two topics for each of two runs of a full fleet. Past this, the longest silent is forgotten."""


class OutboxTopic(NamedTuple):
    """One topic of one run. Two cameras that share a name have a run each."""

    camera: str
    run: str
    topic: Literal["event", "track"]


@dataclass(slots=True)
class _Progress:
    cursor: str | None = None
    """Of the last message stored from this run. Until there is one, the history's for the camera serves."""
    request: str | None = None
    """The id of the request whose answer is awaited, however late."""


class CatchUp:
    """Any thread may call its methods."""

    def __init__(self) -> None:
        self.unanswered = 0
        """Requests whose answer was late, or never came."""
        self._lock = threading.Lock()
        self._sources: OrderedDict[OutboxTopic, _Progress] = OrderedDict()
        self._due: dict[OutboxTopic, None] = {}
        self._asked_at: dict[OutboxTopic, float] = {}
        self._requests: dict[object, OutboxTopic] = {}

    def on_status(self, status: Status, retained: bool) -> bool:
        """True if a request is due. A retained status is of any age, so it always calls for one."""
        if status.outbox is None or status.health == "stopped":
            return False
        with self._lock:
            for source, queue in (
                (OutboxTopic(status.camera, status.run, "event"), status.outbox.event),
                (OutboxTopic(status.camera, status.run, "track"), status.outbox.track),
            ):
                progress = self._sources[source] = self._sources.pop(source, _Progress())
                if retained or queue.cursor not in (None, progress.cursor):
                    self._due[source] = None
            while len(self._sources) > MAX_SOURCES:
                source, progress = self._sources.popitem(last=False)
                self._due.pop(source, None)
                self._requests.pop(progress.request, None)
            return bool(self._due)

    def due_requests(self, stored_cursor: Callable[[str, str], str | None]) -> list[tuple[str, Request]]:
        """Cameras, and what to ask each now. `stored_cursor` takes a camera and a topic."""
        now, requests = time.monotonic(), []
        with self._lock:
            for source in [each for each, at in self._asked_at.items() if now - at >= ANSWER_SECONDS]:
                del self._asked_at[source]
                self.unanswered += 1
            ready = [source for source in self._due if source not in self._asked_at]
            for source in ready[: MAX_UNANSWERED - len(self._asked_at)]:
                del self._due[source]
                progress = self._sources[source]
                self._requests.pop(progress.request, None)
                progress.request = secrets.token_hex(8)
                self._requests[progress.request], self._asked_at[source] = source, now
                cursor = progress.cursor or stored_cursor(source.camera, source.topic)
                fetch = Request(
                    id=progress.request, action="fetch", topic=source.topic, cursor=cursor, run=source.run
                )
                requests.append((source.camera, fetch))
        return requests

    def claim(self, camera: str, response_id: object) -> OutboxTopic | None:
        """What was asked, if this is the first response to one of our requests."""
        with self._lock:
            source = self._requests.get(response_id)
            return self._requests.pop(response_id) if source and source.camera == camera else None

    def on_stored(self, source: OutboxTopic, answer: Response) -> None:
        with self._lock:
            self._asked_at.pop(source, None)
            if progress := self._sources.get(source):
                progress.cursor = answer.cursor
                if answer.more:
                    self._due[source] = None
