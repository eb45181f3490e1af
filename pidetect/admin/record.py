"""Records a clip from a running daemon's camera."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from pidetect.admin.client import DaemonClient, DaemonError
from pidetect.camera.video import VideoFile
from pidetect.camera.writer import ClipWriter, VideoWriteError, check_suffix
from pidetect.errors import CameraError, MessageError, PidetectError
from pidetect.frame import Frame
from pidetect.node.control.packed import PackedFrame
from pidetect.node.control.protocol import Command
from pidetect.settings.camera import CAMERA_FPS, CameraSettings

MEASURING_SECONDS = 1.0
"""The camera's rate is measured over this long, before the file is started."""
MAX_MEASURED_FRAMES = 30
"""Limits the memory that those frames take at a high rate."""
WHOLE_RATE_TOLERANCE = 0.02
"""A measured rate within this share of a whole number is taken as that number."""


class Recorded(NamedTuple):
    seconds: float
    fps: float
    frames: int
    cut_short: str | None
    """Why it ended before its time, unless it was asked to."""


def record(daemon: DaemonClient, seconds: float, path: Path, go_on: Callable[[float], bool]) -> Recorded:
    """`go_on` is given the seconds so far. A file already at `path` is replaced only by a finished clip."""
    check_suffix(path)
    try:
        drafts = tempfile.TemporaryDirectory(prefix=".recording-", dir=path.resolve().parent)
    except OSError as error:
        raise VideoWriteError(path, str(error.strerror)) from None
    source = _FrameSource(daemon, seconds, go_on)
    frames = iter(source)
    with drafts as folder:
        first_frames = _first_second(frames)
        if not first_frames:
            raise PidetectError(f"nothing was recorded: {source.cut_short}")
        draft, fps = Path(folder, path.name), _rate_of(first_frames)
        try:
            with ClipWriter(draft, fps) as writer:
                for frame in chain(first_frames, frames):
                    writer.write(frame)
            recorded = Recorded(writer.seconds, fps, writer.frames, source.cut_short)
        except VideoWriteError as error:
            saved = _frames_in(draft)
            if not saved or path.exists():
                raise VideoWriteError(path, error.reason) from None
            recorded = Recorded(saved / fps, fps, saved, error.reason)
        draft.replace(path.resolve())
    return recorded


class _FrameSource:
    """The daemon's frames for so many seconds."""

    def __init__(self, daemon: DaemonClient, seconds: float, go_on: Callable[[float], bool]) -> None:
        self.cut_short: str | None = None
        self._daemon = daemon
        self._seconds = seconds
        self._go_on = go_on

    def __iter__(self) -> Iterator[Frame]:
        first = None
        try:
            for packed in self._daemon.stream(Command.FRAMES, PackedFrame):
                first = first or packed
                elapsed = packed.clock - first.clock
                if elapsed < 0 or packed.planes[0].shape != first.planes[0].shape:
                    self.cut_short = "the camera was changed"
                    return
                if elapsed >= self._seconds:
                    return
                yield packed.unpack()
                if not self._go_on(elapsed):
                    return
        except (DaemonError, MessageError) as error:
            self.cut_short = str(error)


def _first_second(frames: Iterator[Frame]) -> list[Frame]:
    taken: list[Frame] = []
    for frame in frames:
        taken.append(frame)
        if frame.clock - taken[0].clock >= MEASURING_SECONDS or len(taken) == MAX_MEASURED_FRAMES:
            break
    return taken


def _rate_of(frames: list[Frame]) -> float:
    """Dropped frames count, since they have an index."""
    seconds = frames[-1].clock - frames[0].clock
    rate = (frames[-1].index - frames[0].index) / seconds if seconds > 0 else CAMERA_FPS
    return round(rate) if abs(rate - round(rate)) < rate * WHOLE_RATE_TOLERANCE else rate


def _frames_in(unfinished: Path) -> int:
    """How many reached the disk, by the file's own count."""
    with suppress(CameraError), VideoFile(unfinished, CameraSettings()) as video:
        return video.length or 0
    return 0
