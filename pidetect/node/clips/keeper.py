"""Keeps a clip around each event. The frame loop only copies frames; a thread encodes and writes them."""

import math
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from itertools import chain
from queue import Empty, Queue

from pidetect.errors import PidetectError
from pidetect.frame import Frame
from pidetect.node.clips.folder import ClipFolder
from pidetect.node.privacy import blacked_out
from pidetect.scene.observation import Observation
from pidetect.settings.schema import Settings

MAX_LEAD_IN_BYTES = 80 << 20
MAX_BACKLOG_BYTES = MAX_LEAD_IN_BYTES + (32 << 20)
LONGEST_CLIP_SECONDS = 300
SILENCE_SECONDS = 3.0
"""With no frame for this long, the camera is lost or paused, and the clip is finished."""
CLOSING_SECONDS = 1.5


class ClipKeeper:
    def __init__(self, settings: Settings) -> None:
        self.problem: str | None = None
        self._settings = settings
        self._lead_in: deque[Frame] = deque()
        self._wanted_until = -math.inf
        self._last_clock = -math.inf
        self._event_time: float | None = None
        """When the motion began that is being recorded."""
        self._backlog: Queue[tuple[Frame, float] | None] = Queue()
        """Frames to write, each with the time of its event. None ends a clip."""
        self._thread: threading.Thread | None = None
        self._closed = False

    def offer(self, frame: Frame, observation: Observation) -> None:
        clips = self._settings.clips
        if not clips.enabled:
            return
        if self._thread is None:
            self._thread = threading.Thread(target=self._write_clips, name="clips", daemon=True)
            self._thread.start()
        if frame.clock < self._last_clock:  # another source, with a clock of its own
            self._forget()
        self._last_clock = frame.clock
        self._lead_in.append(blacked_out(frame, self._settings.scene.ignore))
        frame_bytes = sum(plane.nbytes for plane in frame.planes)
        while len(self._lead_in) > 1 and (
            frame.clock - self._lead_in[0].clock > clips.before_seconds
            or len(self._lead_in) * frame_bytes > MAX_LEAD_IN_BYTES
        ):
            self._lead_in.popleft()
        if observation.motion or observation.events:
            self._wanted_until = frame.clock + clips.after_seconds
        if frame.clock <= self._wanted_until:
            self._pass_on(frame.time, room=MAX_BACKLOG_BYTES // frame_bytes - self._backlog.qsize())
        else:
            self._end_clip()

    def configure(self, settings: Settings) -> None:
        self._settings = settings
        if not settings.clips.enabled:
            self._forget()
            self.problem = None

    def close(self) -> None:
        self._closed = True
        self._backlog.put(None)
        if self._thread is not None:
            self._thread.join(CLOSING_SECONDS)

    def _pass_on(self, now: float, room: int) -> None:
        if self._event_time is None:
            self._event_time = now
        for frame in list(self._lead_in)[: max(room, 0)]:
            self._backlog.put((frame, self._event_time))
        self._lead_in.clear()

    def _end_clip(self) -> None:
        if self._event_time is not None:
            self._event_time = None
            self._backlog.put(None)

    def _forget(self) -> None:
        self._end_clip()
        self._lead_in.clear()
        self._wanted_until = -math.inf

    def _write_clips(self) -> None:
        # Loading OpenCV holds up every thread for a moment, so it must not wait for the first event.
        import_module("pidetect.node.clips.writer")
        while not (self._closed and self._backlog.empty()):
            if first := self._backlog.get():
                self._write_episode(*first)

    def _write_episode(self, first: Frame, event_time: float) -> None:
        frames = chain([first], self._rest_of_episode())
        try:
            for frame in frames:
                self._write_clip(chain([frame], frames), max(event_time, frame.time))
            self.problem = None
        except (OSError, PidetectError) as error:
            self.problem = f"event clips are not being saved: {getattr(error, 'strerror', None) or error}"
            deque(frames, maxlen=0)

    def _rest_of_episode(self) -> Iterator[Frame]:
        with suppress(Empty):
            while waiting := self._backlog.get(timeout=SILENCE_SECONDS):
                yield waiting[0]

    def _write_clip(self, frames: Iterator[Frame], event_time: float) -> None:
        """Takes frames until they end or the clip is full."""
        from pidetect.node.clips.writer import TimedClip

        folder = ClipFolder(self._settings, event_time)
        folder.make_room()
        with TimedClip(folder.new_clip) as clip:
            for frame in frames:
                clip.write(frame)
                if not folder.make_room() or clip.written > LONGEST_CLIP_SECONDS * clip.fps:
                    break
        folder.make_room()
