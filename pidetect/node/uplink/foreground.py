"""The `foreground` topic. At most one message waits for the link, and a newer frame replaces it."""

import logging
import time
from dataclasses import replace

import numpy as np
from msgspec import Raw

from pidetect.frame import Frame
from pidetect.kernels import native
from pidetect.mqtt.connection import Connection
from pidetect.mqtt.messages import (
    MAX_BYTES,
    MAX_OBJECTS,
    Foreground,
    ForegroundObject,
    RunLengthMask,
    V,
    encode,
)
from pidetect.node.uplink.window import Window
from pidetect.scene.observation import Observation
from pidetect.settings.schema import Settings

log = logging.getLogger(__name__)


class ForegroundStream:
    """Encodes only what it sends, on the frame loop's thread unless the link made it wait."""

    def __init__(self, connection: Connection, topic: str, settings: Settings, run: str) -> None:
        self.dropped = 0
        self.held_back = 0
        """Those of the dropped that a slow link caused, and not a missing one."""
        self.waiting = False
        self._connection = connection
        self._topic = topic
        self._camera = settings.name
        self._enabled = settings.publish.foreground
        self._run = run
        self._window = Window(self._send_probe)
        self._seq = 0
        self._latest: tuple[int, float, Observation] | None = None
        """A frame's index and time, without its pixels, which belong to the camera."""
        self._empty = False
        """Whether the last message, sent or waiting, is an empty one."""

    def offer(self, frame: Frame, observation: Observation) -> None:
        if self._empty and not observation.has_foreground:
            self._latest = frame.index, frame.time, observation
        elif self._enabled:
            with self._connection.lock:
                self._latest = frame.index, frame.time, observation
                self._queue(empty=not (observation.has_foreground and self._enabled))

    def end(self) -> None:
        """Frames have stopped, so nothing is foreground any more."""
        with self._connection.lock:
            if self._latest and not self._empty:
                self._queue(empty=True)

    def configure(self, settings: Settings) -> None:
        self._enabled = settings.publish.foreground
        if not self._enabled:
            self.end()

    def restart(self) -> None:
        """On a new connection, whose subscribers may have missed that the foreground ended."""
        with self._connection.lock:
            self._window = Window(self._send_probe)
            if self._enabled and self._empty and not self.waiting:
                self._queue(empty=True)
            self._send()

    def _send_probe(self) -> None:
        self._connection.round_trip(self._on_probe_answered)

    def _on_probe_answered(self) -> None:
        with self._connection.lock:
            self._window.answered(time.monotonic())
            self._send()

    def _queue(self, *, empty: bool) -> None:
        if self.waiting:
            self.dropped += 1
            self.held_back += self._connection.connected
        self._seq += 1
        self._empty, self.waiting = empty, True
        self._send()

    def _send(self) -> None:
        now = time.monotonic()
        if not (self.waiting and self._latest and self._connection.connected and self._window.has_room(now)):
            return
        self.waiting = False
        payload = encode(self._message(*self._latest))
        if len(payload) > MAX_BYTES[Foreground]:
            self.dropped += 1
            log.warning("A foreground message is too large for a broker: lower camera.width")
            return
        self._connection.publish(self._topic, payload, qos=0)
        self._window.sent(len(payload), now)

    def _message(self, frame: int, captured: float, observation: Observation) -> Foreground:
        result = observation.result
        height, width = result.shape
        if self._empty:
            keypoints, objects = b"[]", []
            result = replace(result, confidence=np.zeros_like(result.confidence))
        else:
            keypoints = native.keypoints_json(result.keypoints, result.foreground)
            objects = observation.objects[:MAX_OBJECTS]
        return Foreground(
            v=V,
            camera=self._camera,
            run=self._run,
            seq=self._seq,
            frame=frame,
            time=round(captured, 3),
            width=width,
            height=height,
            mode=result.mode,
            keypoints=Raw(keypoints),  # type: ignore[arg-type]
            mask=RunLengthMask((height, width), result.runs()),
            objects=[ForegroundObject(each.id, each.box, each.zones, each.confirmed) for each in objects],
        )
