"""The Pixel-Based Adaptive Segmenter (Hofmann, Tiefenbacher and Rigoll, 2012)."""

import os
from functools import partial
from itertools import pairwise

import numpy as np

from pidetect.arrays import Points
from pidetect.detect.result import Result
from pidetect.detect.thread_pool import ThreadPool
from pidetect.errors import FrameError
from pidetect.frame import Planes
from pidetect.kernels import native
from pidetect.settings.detector import DetectorSettings

THINNEST_BAND = 12  # rows
MEMORY_SHARE = 0.5  # of the machine's, that a model may take


def _check_memory(width: int, height: int, colour: bool, samples: int) -> None:
    needed = native.Pbas.bytes_needed(width, height, colour, samples)
    allowed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * MEMORY_SHARE
    if needed > allowed:
        raise FrameError(
            f"pbas needs {needed / 1e6:.0f} MB for frames of size {width}x{height}, but may take only "
            f"{allowed / 1e6:.0f} MB of this machine's memory; "
            "use smaller frames, fewer samples or another mode"
        )


def _bands(height: int, threads: int) -> list[tuple[int, int]]:
    """Each takes a share of the rows that are left, so the last are thin and the threads end together."""
    edges = [0]
    while threads > 1 and (rows := (height - edges[-1]) // (threads + 1)) >= THINNEST_BAND:
        edges.append(edges[-1] + rows)
    return list(pairwise([*edges, height]))


class Pbas:
    def __init__(self, width: int, height: int, colour: bool, settings: DetectorSettings) -> None:
        _check_memory(width, height, colour, settings.pbas.samples)
        self._shape = (height, width)
        self._fast = native.Fast(width, height)
        self._model: native.Pbas | None = None
        self._pool = ThreadPool(1)
        self._learned = 0

    def process(self, planes: Planes, elapsed: float, learning: bool, settings: DetectorSettings) -> Result:
        planes = native.packed_planes(planes)
        model = self._model = self._model or native.Pbas(planes, settings.pbas)
        height, threads = self._shape[0], settings.threads
        if self._pool.size != threads:
            self._pool = ThreadPool(threads)
        mask = np.empty(self._shape, np.uint8)

        def find_keypoints() -> Points:
            return self._fast.detect(native.to_grey(planes[0]), settings.threshold)

        segments = [partial(model.segment, planes, learning, *band) for band in _bands(height, threads)]
        keypoints = self._pool.run(find_keypoints, segments)
        # Finishing is quick, so handing out more than one band each would cost more than it saves.
        shares = pairwise(height * i // threads for i in range(threads + 1))
        first, *others = [partial(model.finish, mask, learning, *band) for band in shares]
        self._pool.run(first, others)
        if learning:
            model.advance()
            self._learned += 1
        settled = self._learned >= settings.pbas.samples  # by when most of the first samples are replaced
        return Result(keypoints, native.under_mask(mask, keypoints), mask, "pbas", settled=settled)
