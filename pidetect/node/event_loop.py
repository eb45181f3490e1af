"""The work of one thread: calls that others post to it, and its timers."""

import math
import os
import select
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial


class EventLoop:
    """`post` takes no lock, so a signal handler may use it. All else is for the loop's own thread."""

    def __init__(self) -> None:
        self.descriptor, self.wakeup_descriptor = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        """The first is readable while calls wait. Writing to the second wakes the loop."""
        self._calls: deque[Callable[[], object]] = deque()
        self._timers: dict[Callable[[], object], float] = {}
        self._poll = select.poll()
        self._poll.register(self.descriptor, select.POLLIN)

    def post(self, call: Callable[..., object], *arguments: object) -> None:
        self._calls.append(partial(call, *arguments))
        with suppress(BlockingIOError):
            os.write(self.wakeup_descriptor, b"\0")

    def call_later(self, seconds: float, call: Callable[[], object]) -> None:
        """Each callable has one timer, which this sets anew."""
        self._timers[call] = time.monotonic() + seconds

    def call_within(self, seconds: float, call: Callable[[], object]) -> None:
        """Like `call_later`, but it never puts off a timer that is set."""
        self._timers[call] = min(time.monotonic() + seconds, self._timers.get(call, math.inf))

    def cancel(self, *calls: Callable[[], object]) -> None:
        for call in calls:
            self._timers.pop(call, None)

    def cancel_timers(self) -> None:
        self._timers.clear()

    def timeout(self) -> float:
        """The seconds until the next timer."""
        return max(min(self._timers.values(), default=math.inf) - time.monotonic(), 0)

    def wait(self) -> None:
        """Until there is something for `run_ready`."""
        self._poll.poll(1000 * self.timeout() if self._timers else None)

    def run_ready(self) -> None:
        """Makes the posted calls, in order, and then those whose time has come."""
        if self._poll.poll(0):
            os.read(self.descriptor, 4096)
        for _ in range(len(self._calls)):
            self._calls.popleft()()
        now = time.monotonic()
        for call in list(self._timers):
            if self._timers.get(call, math.inf) <= now:
                del self._timers[call]
                call()

    def __del__(self) -> None:
        os.close(self.descriptor)
        os.close(self.wakeup_descriptor)
