"""The thread that encodes clips and writes them, so that a slow card never delays a frame."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from itertools import chain
from pathlib import Path
from queue import Empty, SimpleQueue

from pidetect.errors import PidetectError
from pidetect.frame import Frame
from pidetect.node.clips.folder import ClipNames, ClipQuota
from pidetect.settings.camera import CAMERA_FPS
from pidetect.settings.schema import Settings

LONGEST_FILE_SECONDS = 300
"""Longer motion goes on in another file, to keep each one quick to copy."""
SILENCE_SECONDS = 3.0
"""With no frame for this long, the camera is lost or paused. At the slowest rate, frames are 2 s apart."""
DRAINING_SECONDS = 1.0
"""How long the backlog is still written after a stop. The rest is dropped."""
FINISHING_SECONDS = 0.5
"""How long a stop then waits for the file to be closed."""


@dataclass
class Clip:
    settings: Settings
    path: Path
    """Changes when a long clip goes on in another file."""
    has_file: bool = False


class ClipWorker:
    def __init__(self, names: ClipNames) -> None:
        self.problem: str | None = None
        self.backlog: SimpleQueue[tuple[Frame, Clip] | None] = SimpleQueue()
        """Frames to write, each with its clip. None ends a clip."""
        self._names = names
        self._deadline = math.inf
        self._thread = threading.Thread(target=self._run, name="clips", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._deadline = time.monotonic() + DRAINING_SECONDS
        self.backlog.put(None)
        self._thread.join(DRAINING_SECONDS + FINISHING_SECONDS)

    def _run(self) -> None:
        # Loading FFmpeg holds up every thread for a moment, so it must not wait for the first event.
        import_module("pidetect.camera.writer")
        while self._deadline == math.inf or (time.monotonic() < self._deadline and not self.backlog.empty()):
            if first := self.backlog.get():
                self._write_clip(*first)

    def _write_clip(self, first: Frame, clip: Clip) -> None:
        frames = chain([first], self._rest_of_clip())
        try:
            for frame in frames:
                if clip.has_file:
                    clip.path = self._names.new_path(clip.settings, frame.time)
                clip.has_file = True
                self._write_file(chain([frame], frames), clip)
        except (OSError, PidetectError) as error:
            self.problem = f"event clips are not being saved: {getattr(error, 'strerror', None) or error}"
            deque(frames, maxlen=0)

    def _rest_of_clip(self) -> Iterator[Frame]:
        with suppress(Empty):
            while time.monotonic() < self._deadline and (item := self.backlog.get(timeout=SILENCE_SECONDS)):
                yield item[0]

    def _write_file(self, frames: Iterator[Frame], clip: Clip) -> None:
        """Takes frames until they end or the file is full."""
        from pidetect.camera.writer import ClipWriter

        quota = ClipQuota(clip.path, clip.settings.clips.max_megabytes)
        quota.make_room()
        with ClipWriter(clip.path, clip.settings.camera.fps or CAMERA_FPS) as writer:
            for frame in frames:
                writer.write(frame)
                self.problem = None
                if not quota.make_room() or writer.seconds >= LONGEST_FILE_SECONDS:
                    break
        quota.make_room()
