"""Threads that share one frame's work with the caller."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait


class Crew:
    """Its threads start when first needed, and end when it is dropped."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._pool = ThreadPoolExecutor(max(size - 1, 1), thread_name_prefix="detect")

    def run(self, jobs: Sequence[Callable[[], object]]) -> None:
        """Returns when all the jobs have ended."""
        others = [self._pool.submit(job) for job in jobs[1:]]
        try:
            jobs[0]()
        finally:
            wait(others)
        for other in others:
            other.result()
