"""The `foreground` topic. At most one message waits for the link, and a newer frame replaces it."""

import logging
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pidetect.frame import Frame
from pidetect.mqtt.link import Link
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

log = logging.getLogger(__name__)


class _Seen(NamedTuple):
    """A frame without its pixels, which belong to the camera."""

    frame: int
    time: float
    observation: Observation


class ForegroundStream:
    """Encodes only what it sends, on the frame loop's thread unless the link made it wait."""

    def __init__(self, link: Link, topic: str, camera: str, run: str) -> None:
        self.dropped = 0
        self.held_back = 0
        """Those of the dropped that a slow link caused, and not a missing one."""
        self._link = link
        self._topic = topic
        self._camera = camera
        self._run = run
        self._window = Window(link.probe)
        self._seq = 0
        self._latest: _Seen | None = None
        self._empty = False
        """Whether the last message, sent or waiting, is an empty one."""
        self.waiting = False

    def offer(self, frame: Frame, observation: Observation) -> None:
        with self._link.lock:
            self._latest = _Seen(frame.index, frame.time, observation)
            if observation.has_foreground or not self._empty:
                self._queue(empty=not observation.has_foreground)

    def end(self) -> None:
        """Frames have stopped, so nothing is foreground any more."""
        with self._link.lock:
            if self._latest and not self._empty:
                self._queue(empty=True)

    def on_connect(self) -> None:
        with self._link.lock:
            self._window = Window(self._link.probe)
            if self._empty and not self.waiting:
                self._queue(empty=True)
            self._send()

    def on_answer(self, probe: int) -> None:
        with self._link.lock:
            self._window.answered(probe, time.monotonic())
            self._send()

    def _queue(self, *, empty: bool) -> None:
        if self.waiting:
            self.dropped += 1
            self.held_back += self._link.connected
        self._seq += 1
        self._empty, self.waiting = empty, True
        self._send()

    def _send(self) -> None:
        now = time.monotonic()
        if not (self.waiting and self._latest and self._link.connected and self._window.has_room(now)):
            return
        self.waiting = False
        payload = encode(self._message(self._latest))
        if len(payload) > MAX_BYTES[Foreground]:
            self.dropped += 1
            log.warning("A foreground message is too large for a broker: lower camera.width")
            return
        self._link.publish(self._topic, payload, qos=0)
        self._window.sent(len(payload), now)

    def _message(self, seen: _Seen) -> Foreground:
        result = seen.observation.result
        height, width = result.shape
        if self._empty:
            keypoints, objects = [], []
            result = replace(result, confidence=np.zeros_like(result.confidence))
        else:
            keypoints = result.keypoints.compress(result.foreground, axis=0).tolist()
            objects = seen.observation.objects[:MAX_OBJECTS]
        return Foreground(
            v=V,
            camera=self._camera,
            run=self._run,
            seq=self._seq,
            frame=seen.frame,
            time=round(seen.time, 3),
            width=width,
            height=height,
            mode=result.mode,
            keypoints=keypoints,
            mask=RunLengthMask((height, width), result.runs()),
            objects=[ForegroundObject(each.id, each.box, each.zones) for each in objects],
        )
