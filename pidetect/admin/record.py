"""Records a clip from a running daemon's camera."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from pidetect.admin.client import DaemonClient, DaemonError
from pidetect.errors import CameraError, MessageError, PidetectError
from pidetect.node.clips.writer import TimedClip
from pidetect.node.control.packed import PackedFrame
from pidetect.node.control.protocol import Command


class Recorded(NamedTuple):
    frames: int
    fps: float
    repeated: int
    """Frames that stand in for dropped ones."""
    cut_short: str | None
    """Why it ended before its time, unless it was asked to."""


def record(daemon: DaemonClient, seconds: float, path: Path, go_on: Callable[[float], bool]) -> Recorded:
    """`go_on` hears the seconds so far. A file already at `path` is replaced only by a finished clip."""
    TimedClip(path)  # refuses an unknown format under the name that the user gave
    try:
        drafts = tempfile.TemporaryDirectory(prefix=".recording-", dir=path.resolve().parent)
    except OSError as error:
        raise CameraError(f"cannot write {path}: {error.strerror}") from None
    with drafts as folder:
        draft = Path(folder, path.name)
        with TimedClip(draft) as clip:
            cut_short = _fill(clip, daemon, seconds, go_on)
        if not clip.written:
            raise PidetectError(f"nothing was recorded: {cut_short}")
        draft.replace(path.resolve())
    return Recorded(clip.written, clip.fps, clip.repeated, cut_short)


def _fill(
    clip: TimedClip, daemon: DaemonClient, seconds: float, go_on: Callable[[float], bool]
) -> str | None:
    first = None
    try:
        for packed in daemon.stream(Command.FRAMES, PackedFrame):
            first = first or packed
            elapsed = packed.clock - first.clock
            if elapsed < 0 or packed.planes[0].shape != first.planes[0].shape:
                return "the camera was changed"
            if elapsed >= seconds and packed is not first:
                break
            clip.write(packed.unpack())
            if not go_on(elapsed):
                break
    except (DaemonError, MessageError) as error:
        return str(error)
    return None
