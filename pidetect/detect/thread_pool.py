"""Threads that share one frame's work with the caller."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeAlias, TypeVar

Answer = TypeVar("Answer")
Job: TypeAlias = Callable[[], None]


def _work_through(jobs: Iterator[Job]) -> None:
    for job in jobs:
        job()


class ThreadPool:
    """`size` counts the caller. The other threads start when first needed, and end when it is dropped."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._pool = ThreadPoolExecutor(size, thread_name_prefix="detect")

    def run(self, own: Callable[[], Answer], shared: Sequence[Job]) -> Answer:
        """The caller does its own job, and each shared one goes to whichever thread is free first."""
        jobs = iter(shared)
        helpers = [self._pool.submit(_work_through, jobs) for _ in range(self.size - 1)]
        try:
            answer = own()
            _work_through(jobs)
        finally:
            started = [helper for helper in helpers if not helper.cancel()]
            wait(started)
        for helper in started:
            helper.result()
        return answer
