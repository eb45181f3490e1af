"""The outbox's thread: it saves events and track messages, sends them, and answers `fetch` requests.

It is the only thread that waits for the card on their account, so a slow card delays nothing else.
"""

import math
import threading
import time
from collections import deque
from dataclasses import replace
from typing import Protocol

import msgspec

from pidetect.mqtt.connection import Connection
from pidetect.mqtt.messages import Event, OutboxStatus, Request, Response, Status, Track, V, encode
from pidetect.mqtt.topics import Topics
from pidetect.node.event_loop import EventLoop
from pidetect.node.uplink.outbox import Outbox
from pidetect.node.uplink.presence import Presence
from pidetect.node.uplink.sender import Sender
from pidetect.scene.observation import SceneEvent, TrackEvent
from pidetect.settings.schema import Settings

SAVE_SECONDS = 5
"""That messages were sent is saved within this time, often with the next. A power cut repeats that much."""
RETRY_SECONDS = 5
"""Between attempts to save to a card that refuses."""
STUCK_SECONDS = 10
"""A write that takes this long is a problem. A busy SD card can take a few seconds."""
EXPIRY_SECONDS = 6 * 3600
"""Between looks for messages that have been kept long enough. Each costs the card one write."""
FETCH_BYTES = 32 * 1024
"""An answer ends with the message that passes this, so that it does not hold up a slow link for long."""
FETCH_SECONDS = 0.02
"""The least time between two answers, so that a flood of requests leaves the processor to the frames."""
MAX_FETCHES = 8
"""Requests that wait, or answers on their way. Each coordinator has at most one for each topic."""


class DeliveryOwner(Protocol):
    """What the outbox's thread may ask of the daemon."""

    settings: Settings

    @property
    def frame_index(self) -> int: ...
    def status(self) -> Status: ...
    def fail(self, error: Exception) -> None: ...


class Delivery:
    """Its public methods are for other threads. All but `close` return at once."""

    def __init__(self, outbox: Outbox, connection: Connection, topics: Topics, owner: DeliveryOwner) -> None:
        self._outbox = outbox
        self._connection = connection
        self._topics = topics
        self._owner = owner
        self._loop = EventLoop()
        self._senders = {
            kind: Sender(
                queue, f"{topics.root}/{kind}", connection, self._loop, self._encode, self._flush_soon
            )
            for kind, queue in (("event", outbox.events), ("track", outbox.tracks))
        }
        self._presence: Presence | None = None
        self._count_at_broker: OutboxStatus | None = None
        self._has_new_messages = True
        self._fetches: deque[Request] = deque()
        self._answered_at = 0.0
        self._saving_since = math.inf
        self._episodes_ended = False
        self._closed = False
        self._thread = threading.Thread(target=self._run, name="outbox", daemon=True)

    @property
    def problem(self) -> str | None:
        if time.monotonic() - self._saving_since > STUCK_SECONDS:
            return f"events wait, since a write to {self._outbox.path} does not finish: check the card"
        return self._outbox.problem

    @property
    def denied_topics(self) -> list[str]:
        return [kind for kind, sender in self._senders.items() if sender.is_denied]

    @property
    def backlog(self) -> int:
        """After `end_episodes`: the messages that could still go, and one until that call has been made."""
        waiting = sum(sender.queue.waiting for sender in self._senders.values() if not sender.is_denied)
        return waiting if self._episodes_ended else waiting + 1

    def start(self) -> None:
        self._thread.start()

    def add(
        self, events: list[SceneEvent], tracks: list[TrackEvent], shape: tuple[int, int], clip: str | None
    ) -> None:
        if not self._owner.settings.publish.foreground:
            tracks = [replace(track, outline=None) for track in tracks]
        self._loop.post(self._add, events, tracks, shape, clip)

    def end_episodes(self) -> None:
        self._loop.post(self._end_episodes)

    def resume(self, presence: Presence) -> None:
        """This connection's messages are known to get through."""
        self._loop.post(self._resume, presence)

    def on_echo(self, kind: str, payload: bytes) -> None:
        if (sender := self._senders[kind]).queue.waiting:
            self._loop.post(sender.on_echo, payload)

    def on_earlier_status(self, earlier: OutboxStatus) -> None:
        self._loop.post(self._continue_from, earlier)

    def on_fetch(self, request: Request) -> None:
        if len(self._fetches) < MAX_FETCHES:
            self._fetches.append(request)
            self._loop.post(self._answer_soon)

    def close(self, timeout: float) -> bool:
        """Saves what is unsaved. False if the card is still busy after `timeout` seconds."""
        self._loop.post(self._close)
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def _run(self) -> None:
        try:
            self._flush()
            self._expire()
            while not self._closed:
                self._loop.wait()
                self._loop.run_ready()
        except Exception as error:
            self._owner.fail(error)

    def _add(
        self, events: list[SceneEvent], tracks: list[TrackEvent], shape: tuple[int, int], clip: str | None
    ) -> None:
        self._outbox.add_events(events, clip)
        self._outbox.add_tracks(tracks, shape)
        self._schedule_checkpoint()
        self._has_new_messages = True
        self._flush_soon()

    def _end_episodes(self) -> None:
        self._outbox.end_episodes("stopped")
        self._has_new_messages = self._episodes_ended = True
        self._flush_soon()

    def _resume(self, presence: Presence) -> None:
        self._presence, self._count_at_broker = presence, None
        self._flush_soon()

    def _continue_from(self, earlier: OutboxStatus) -> None:
        if self._presence is None:  # Nothing has been sent yet.
            self._outbox.continue_from(earlier)
            self._has_new_messages = True

    def _flush_soon(self) -> None:
        """After the calls that wait, so that they share one write."""
        self._loop.call_within(0, self._flush)

    def _flush(self) -> None:
        if self._has_new_messages:
            self._save()
        if self._presence and self._presence.is_heard:
            if self._outbox.problem and self._count_at_broker != self._outbox.status:
                # The retained status stands in for the card: the next run reads the count from it.
                self._count_at_broker = self._outbox.status
                self._connection.publish(self._topics.status, encode(self._owner.status()), retain=True)
            for sender in self._senders.values():
                sender.send(self._presence)
        if not self._outbox.problem:
            events = self._outbox.events
            is_urgent = events.changes().sent and not events.waiting  # A repeat would fire automations.
            self._loop.call_within(0 if is_urgent else SAVE_SECONDS, self._save)

    def _save(self) -> None:
        self._has_new_messages, self._saving_since = False, time.monotonic()
        self._outbox.save()
        self._saving_since = math.inf
        if self._outbox.problem:
            self._loop.call_within(RETRY_SECONDS, self._save)

    def _schedule_checkpoint(self) -> None:
        if self._outbox.episodes.ends:
            self._loop.call_within(self._outbox.episodes.seconds_to_checkpoint(), self._checkpoint)

    def _checkpoint(self) -> None:
        self._outbox.episodes.checkpoint(self._owner.frame_index)
        self._save()
        self._schedule_checkpoint()

    def _expire(self) -> None:
        self._outbox.expire()
        self._loop.call_later(EXPIRY_SECONDS, self._expire)

    def _answer_soon(self) -> None:
        if self._fetches:
            self._loop.call_within(self._answered_at + FETCH_SECONDS - time.monotonic(), self._answer)

    def _answer(self) -> None:
        request, self._answered_at = self._fetches.popleft(), time.monotonic()
        self._answer_soon()
        if self._has_new_messages:
            self._flush()
        queue = self._senders[request.topic].queue
        messages, size, cursor = [], 0, queue.cursor
        for position, message in queue.after(request.cursor):
            messages.append(msgspec.Raw(self._encode(message)))
            size += len(messages[-1])
            if size > FETCH_BYTES:
                cursor = position
                break
        camera, more = self._owner.settings.name, cursor != queue.cursor
        answer = Response(
            v=V, camera=camera, id=request.id, ok=True, messages=messages, cursor=cursor, more=more
        )
        self._connection.publish_if_room(self._topics.response, encode(answer), limit=MAX_FETCHES)

    def _encode(self, message: Event | Track) -> bytes:
        """`publish.foreground` may have been turned off since the message was stored."""
        if isinstance(message, Track) and not self._owner.settings.publish.foreground:
            message = msgspec.structs.replace(message, outline=())
        return encode(message)

    def _close(self) -> None:
        self._outbox.expire()
        self._outbox.save()
        self._loop.cancel_timers()
        self._closed = True
