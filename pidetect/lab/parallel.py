"""Works through recordings on every core. Threads will do: decoders and kernels release the GIL."""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager
from threading import Event
from typing import TypeAlias, TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")

Tick: TypeAlias = Callable[[], None]
"""Called once a frame, to move a progress bar."""


def on_all_cores(work: Callable[[Item, Tick], Answer], items: Sequence[Item], tick: Tick) -> list[Answer]:
    """The answers, in order. An error or Ctrl-C stops the other items at their next tick."""
    stopping = Event()

    def tick_or_stop() -> None:
        if stopping.is_set():
            raise CancelledError
        tick()

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        try:
            futures = [pool.submit(work, item, tick_or_stop) for item in items]
            for future in as_completed(futures):
                future.result()
        finally:
            stopping.set()
            pool.shutdown(cancel_futures=True)
    return [future.result() for future in futures]


def one_ahead(items: Generator[Item, None, None]) -> Iterator[Item]:
    """The same items, none of which may be None. Another core makes each while the last one is in use."""
    with closing(items), ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


@contextmanager
def one_behind(use: Callable[[Item], None]) -> Iterator[Callable[[Item], None]]:
    """`use`, on another core. Each call waits for the one before it, and raises that one's error."""
    with ThreadPoolExecutor(1) as pool:
        busy: Future[None] = pool.submit(lambda: None)

        def hand_over(item: Item) -> None:
            nonlocal busy
            busy.result()
            busy = pool.submit(use, item)

        yield hand_over
        busy.result()
