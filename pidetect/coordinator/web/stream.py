"""Server-sent events. Each browser takes the newest state when it is ready for more, so nothing queues."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Collection

from starlette.concurrency import run_in_threadpool

from pidetect.coordinator.hub import Hub
from pidetect.mqtt.messages import encode

MAX_WATCHED = 64
"""Cameras whose frames one stream carries: more than fit on a screen."""
FRAME_SECONDS = 1 / 15
"""The time between a camera's frames, at its default rate."""
FLEET_SECONDS = 0.5
"""The least time between descriptions of the fleet."""
FLEET_BYTES_PER_SECOND = 150_000
"""A large fleet is described less often, to stay under this."""
LONGEST_FLEET_SECONDS = 10.0
"""But no less often than this."""
HEALTH_SECONDS = 1.0
"""The time between `health` events. A browser that misses a few knows that its page is stale."""


class Streams:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._fleet = b""
        self._fleet_due = -math.inf
        self._describing = asyncio.Lock()

    async def follow(self, names: Collection[str]) -> AsyncIterator[bytes]:
        """The whole fleet's state, and the frames of the cameras named."""
        fleet_sent = b""
        health_due = -math.inf
        frames_sent: dict[str, bytes] = {}
        with self._hub.fleet.watching(names):
            while True:
                fleet = await self._describe_fleet()
                if fleet is not fleet_sent:
                    yield (fleet_sent := fleet)
                if time.monotonic() >= health_due:
                    health_due = time.monotonic() + HEALTH_SECONDS
                    yield _event(b"health", encode(self._hub.health()))
                frames = self._hub.fleet.frames(names)
                if fresh := [frame for name, frame in frames.items() if frame is not frames_sent.get(name)]:
                    yield b"".join(_event(b"foreground", frame) for frame in fresh)
                frames_sent = frames
                await asyncio.sleep(FRAME_SECONDS)

    async def _describe_fleet(self) -> bytes:
        """Made once for all browsers."""
        async with self._describing:
            if time.monotonic() >= self._fleet_due:
                cameras = await run_in_threadpool(self._hub.cameras)
                self._fleet = _event(b"fleet", encode({"cameras": cameras, "health": self._hub.health()}))
                wait = max(FLEET_SECONDS, len(self._fleet) / FLEET_BYTES_PER_SECOND)
                self._fleet_due = time.monotonic() + min(wait, LONGEST_FLEET_SECONDS)
            return self._fleet


def _event(name: bytes, json: bytes) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (name, json)
