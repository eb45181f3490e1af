"""Works through recordings on every core. Threads will do: decoders and kernels release the GIL."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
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
