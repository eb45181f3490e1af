"""Hands work to the daemon's main thread, from other threads and from signal handlers."""

import os
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial


class Inbox:
    """It takes no lock, so a signal handler may post. The descriptor lasts as long as the process."""

    def __init__(self) -> None:
        self.descriptor, self.bell = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._calls: deque[Callable[[], object]] = deque()

    def wake(self) -> None:
        with suppress(BlockingIOError):
            os.write(self.bell, b"\0")

    def post(self, call: Callable[..., object], *arguments: object) -> None:
        self._calls.append(partial(call, *arguments))
        self.wake()

    def silence(self) -> None:
        with suppress(BlockingIOError):
            os.read(self.descriptor, 4096)

    def run(self) -> bool:
        """Make the calls that wait, in order. True if there were any."""
        self.silence()
        waiting = len(self._calls)
        for _ in range(waiting):
            self._calls.popleft()()
        return waiting > 0
