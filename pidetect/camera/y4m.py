"""Raw YUV420 in a YUV4MPEG2 file, read in place like a Pi camera's buffers."""

import logging
import mmap
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pidetect.camera.base import LazyFrame, Recording
from pidetect.camera.shape import UPRIGHT, Orientation, shaped
from pidetect.settings.camera import CameraSettings

log = logging.getLogger(__name__)

HEADER = re.compile(
    rb"YUV4MPEG2 W([1-9]\d{0,3}) H([1-9]\d{0,3}) F([1-9]\d{0,8}):([1-9]\d{0,8})"
    rb"(?: [IAX][^ \n]{0,99}| C420(?:jpeg|mpeg2|paldv)?){0,9}\n"
)
"""Width, height and rate, then tags that allow only 8-bit 4:2:0."""
FRAME_MARKER = b"FRAME\n"
BATCH_BYTES = 16 * 2**20
"""So much is mapped and given views at once. After each sleep, the code for both is out of the cache."""
FAULT_BYTES = 65536
"""What Linux maps at each page fault."""


def open_y4m(path: Path, settings: CameraSettings) -> Recording | None:
    """None for a file that cannot be read in place, which is left to FFmpeg."""
    if not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            memory = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    except (OSError, ValueError, OverflowError):  # Unreadable, empty, or too large for 32 bits.
        return None
    header = HEADER.match(memory)
    if not header:
        return None
    video = Y4mFile(path, memory, header, settings)
    return video if video.is_regular else None


class Y4mFile(Recording):
    """Levels are taken as they are. Expanding limited range would cost a copy of each frame."""

    def __init__(
        self, path: Path, memory: mmap.mmap, header: re.Match[bytes], settings: CameraSettings
    ) -> None:
        width, height, frames, seconds = map(int, header.groups())
        half = ((height + 1) // 2, (width + 1) // 2)
        layout = np.dtype(
            [
                ("marker", f"S{len(FRAME_MARKER)}"),
                ("y", "u1", (height, width)),
                ("u", "u1", half),
                ("v", "u1", half),
            ]
        )
        self.description = str(path)
        self.fps = settings.fps or frames / seconds
        self.length, self._spare_bytes = divmod(len(memory) - header.end(), layout.itemsize)
        self._frames = np.frombuffer(memory, layout, self.length, header.end())
        self._settings, self._memory, self._start = settings, memory, header.end()

    @property
    def is_regular(self) -> bool:
        """Whether there are frames, and they are evenly spaced. A marker may carry tags of any length."""
        return bool(self.length and self._frames["marker"][-1] == FRAME_MARKER)

    def lazy_frames(self) -> Iterator[LazyFrame]:
        settings = self._settings
        is_changed = settings.width or settings.height or Orientation.of(settings) != UPRIGHT
        load = partial(shaped, settings=settings) if is_changed else tuple
        count = -(-BATCH_BYTES // self._frames.itemsize)
        for first in range(0, len(self._frames), count):
            batch = self._mapped(first, count)
            views = enumerate(zip(*(batch[name] for name in "yuv"), strict=True), first)
            yield from [(index / self.fps, partial(load, planes)) for index, planes in views]
        if self._spare_bytes:
            log.warning("%s ends in the middle of a frame: it may be damaged", self.description)

    def _mapped(self, first: int, count: int) -> NDArray[np.void]:
        """These frames, with their pages mapped, and the next as many on their way from the disk."""
        batch = self._frames[first : first + count]
        batch.view(np.uint8)[::FAULT_BYTES].max()
        end = self._start + first * batch.itemsize + batch.nbytes - 1
        self._memory.madvise(mmap.MADV_WILLNEED, end - end % mmap.PAGESIZE, batch.nbytes)
        return batch
