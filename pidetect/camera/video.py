"""A video file, read as a recording by its own timestamps."""

import logging
import math
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import av
from av.container import InputContainer
from msgspec.structs import replace

from pidetect.camera.base import LazyFrame, Recording
from pidetect.camera.decoder import YuvConverter, decode, has_timestamps, has_video
from pidetect.errors import CameraError
from pidetect.settings.camera import RECORDING_FPS, CameraSettings

log = logging.getLogger(__name__)

AVFMT_TS_DISCONT = 0x200
"""FFmpeg's flag for a format, such as MPEG-TS, whose timestamps may jump where pieces were joined."""
DISCONTINUITY_SECONDS = 10.0
"""In such a format a longer gap is a join. It is the default of ffmpeg's `-dts_delta_threshold`."""
REORDERING_SECONDS = 0.5
"""A timestamp that steps back by less is a misplaced frame. One that steps back by more is a join."""
MISSING_SECONDS = 1.0
"""A video may end this much before its declared end, since some containers only estimate that."""
TEXT_FORMAT = "tty"
"""FFmpeg plays a text file as a video of a terminal."""


class VideoFile(Recording):
    def __init__(self, path: Path, settings: CameraSettings) -> None:
        self.description = str(path)
        self._path = path
        container = self._open()
        stream = container.streams.video[0]
        is_timed = has_timestamps(container)
        own_fps = float(stream.average_rate or stream.guessed_rate or 0) if is_timed else 0
        self.fps = settings.fps or own_fps or RECORDING_FPS
        self._is_retimed = bool(settings.fps or not own_fps)
        self._duration = _duration(container) if is_timed else 0
        self._longest_gap = (
            DISCONTINUITY_SECONDS if int(container.format.flags) & AVFMT_TS_DISCONT else math.inf
        )
        self.length = stream.frames or round(self._duration * own_fps) or None
        self._own_interval = 1 / (own_fps or self.fps)
        self._decoded = decode(container)
        self._unread = next(self._decoded, None)
        """The first frame, until the first pass takes it."""
        if self._unread is None:
            raise self._not_a_video()
        rotate = (settings.rotate + _rotation(container, self._unread[1])) % 360
        self._convert = YuvConverter(replace(settings, rotate=rotate))

    def lazy_frames(self) -> Iterator[LazyFrame]:
        first, self._unread = self._unread, None
        if first is None:  # Raw H.264 and MJPEG cannot seek.
            self.close()
            self._decoded = decode(self._open())
        timeline = _Timeline(self._own_interval, self._longest_gap)
        for index, (timestamp, frame) in enumerate(chain([first] if first else [], self._decoded)):
            seconds = timeline.place(timestamp)
            yield index / self.fps if self._is_retimed else seconds, partial(self._convert, frame)
        if self._duration - timeline.end > MISSING_SECONDS + self._own_interval:
            played = f"{timeline.end:.1f} of its {self._duration:.1f} s"
            log.warning("%s ends after %s: it may be damaged", self._path, played)

    def close(self) -> None:
        self._decoded.close()

    def _open(self) -> InputContainer:
        try:
            # Without "file:", FFmpeg takes "12:30.mp4" for a URL.
            container = av.open(f"file:{self._path}", "r", metadata_errors="replace")
        except (PermissionError, FileNotFoundError) as error:
            raise CameraError(f"cannot read {self._path}: {error.strerror}") from error
        except av.FFmpegError:
            raise self._not_a_video() from None
        if not has_video(container) or container.format.name == TEXT_FORMAT:
            container.close()
            raise self._not_a_video()
        return container

    def _not_a_video(self) -> CameraError:
        return CameraError(f"cannot read {self._path}: it is damaged, or is not a video")


class _Timeline:
    """Turns timestamps, which may be missing or jump, into seconds that start at 0 and always increase."""

    def __init__(self, interval: float, longest_gap: float) -> None:
        self._interval = interval
        self._longest_gap = longest_gap
        self._last = -interval
        self._offset: float | None = None

    @property
    def end(self) -> float:
        """When the last frame ends."""
        return self._last + self._interval

    def place(self, timestamp: float | None) -> float:
        if timestamp is None:
            self._last = self.end
        elif (
            self._offset is None
            or not -REORDERING_SECONDS < timestamp + self._offset - self._last < self._longest_gap
        ):
            self._offset, self._last = self.end - timestamp, self.end
        elif timestamp + self._offset > self._last:
            self._last = timestamp + self._offset
        else:
            self._last += self._interval / 2
        return self._last


def _duration(container: InputContainer) -> float:
    """The seconds that the file declares, or 0."""
    stream = container.streams.video[0]
    # FFmpeg shortens the duration of a truncated AVI, but not its count of frames, which are one tick each.
    ticks = stream.frames if container.format.name == "avi" else stream.duration
    if ticks and stream.time_base:
        return float(ticks * stream.time_base)
    return (container.duration or 0) / av.time_base


def _rotation(container: InputContainer, frame: av.VideoFrame) -> int:
    """The degrees clockwise by which players turn the video, as phones ask them to."""
    anticlockwise = getattr(frame, "rotation", None)
    if anticlockwise is None:  # Before 14.1, PyAV gives it only as text.
        summary = container.dumps_format()  # type: ignore[attr-defined]
        found = re.search(r"displaymatrix: rotation of (-?\d+)", summary)
        anticlockwise = int(found[1]) if found else 0
    return -90 * round(anticlockwise / 90)
