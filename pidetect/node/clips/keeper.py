"""Decides which frames go into a clip. It runs on the frame loop's thread, and only copies them."""

import math
from collections import deque

from pidetect.frame import Frame
from pidetect.node.clips.folder import ClipNames
from pidetect.node.clips.worker import SILENCE_SECONDS, Clip, ClipWorker
from pidetect.node.privacy import blacked_out
from pidetect.scene.observation import Observation
from pidetect.settings.schema import Settings

MAX_PRE_ROLL_BYTES = 80 << 20
"""For the frames before an event: 12 s at the default size and rate, and a sixth of a Zero 2 W's memory."""
MAX_BACKLOG_BYTES = MAX_PRE_ROLL_BYTES + (32 << 20)
"""For frames that wait for the writer: a whole pre-roll, and 5 s more at the defaults."""


class ClipKeeper:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._names = ClipNames()
        self._worker: ClipWorker | None = None
        self._pre_roll: deque[Frame] = deque()
        self._clip: Clip | None = None
        self._record_until = -math.inf
        self._last_clock = -math.inf
        self._closed = False

    @property
    def clip_name(self) -> str | None:
        """The name of the file that the last frame went into, if clips are being saved."""
        return self._clip.path.name if self._clip and self._worker and not self._worker.problem else None

    @property
    def problem(self) -> str | None:
        settings = self._settings
        if not settings.clips.enabled:
            return None
        if unknown := [name for name in settings.clips.zones if name not in settings.scene.zones]:
            return f"no clips are kept for {unknown[0]!r}, which is in clips.zones but not in scene.zones"
        return self._worker.problem if self._worker else None

    def offer(self, frame: Frame, observation: Observation) -> None:
        clips = self._settings.clips
        if not clips.enabled or self._closed:
            return
        self._worker = self._worker or ClipWorker(self._names)
        if not 0 <= frame.clock - self._last_clock <= SILENCE_SECONDS:  # A pause, or another source.
            self._reset()
        self._last_clock = frame.clock
        self._pre_roll.append(blacked_out(frame, self._settings.scene.ignore))
        frame_bytes = sum(plane.nbytes for plane in frame.planes)
        while len(self._pre_roll) > 1 and (
            frame.clock - self._pre_roll[0].clock > clips.before_seconds
            or len(self._pre_roll) * frame_bytes > MAX_PRE_ROLL_BYTES
        ):
            self._pre_roll.popleft()
        if _is_triggered(observation, clips.zones):
            self._record_until = frame.clock + clips.after_seconds
        if frame.clock > self._record_until:
            self._end_clip()
            return
        self._clip = self._clip or Clip(self._settings, self._names.new_path(self._settings, frame.time))
        room = MAX_BACKLOG_BYTES // frame_bytes - self._worker.backlog.qsize()
        for kept in list(self._pre_roll)[: max(room, 0)]:
            self._worker.backlog.put((kept, self._clip))
        self._pre_roll.clear()

    def configure(self, settings: Settings) -> None:
        if not settings.clips.enabled or settings.camera != self._settings.camera:
            self._reset()
        elif settings.scene.ignore != self._settings.scene.ignore:
            self._pre_roll.clear()  # It may show what is now to be hidden.
        self._settings = settings

    def close(self) -> None:
        """From another thread, while frames may still be offered."""
        self._closed = True
        if self._worker:
            self._worker.close()

    def _end_clip(self) -> None:
        if self._clip and self._worker:
            self._clip = None
            self._worker.backlog.put(None)

    def _reset(self) -> None:
        self._end_clip()
        self._pre_roll.clear()
        self._record_until = -math.inf


def _is_triggered(observation: Observation, zones: tuple[str, ...]) -> bool:
    if not zones:
        return observation.motion or bool(observation.events)
    return any(map(observation.zones.get, zones)) or any(event.zone in zones for event in observation.events)
