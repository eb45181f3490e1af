"""A continuous sequence of frames, from a camera that may stall, vanish or be reconfigured."""

import math
import time
from collections.abc import Callable

from pidetect.camera.base import Camera, CameraStalledError
from pidetect.camera.sources import is_live, open_camera
from pidetect.errors import CameraError
from pidetect.frame import Frame
from pidetect.settings.camera import CameraSettings

POLL_SECONDS = 0.25
"""The longest that `read` waits, so that the frame loop can take commands and feed the watchdog."""
STALL_SECONDS = 3.0
"""A frame that is later than this means that the camera has stalled."""
FIRST_FRAME_SECONDS = 10.0
"""The same for the first frame, before the camera is reopened. A stream waits for a key frame."""
LONGEST_RETRY_SECONDS = 8.0
"""The wait between attempts to open the camera doubles up to this."""


class RecordingEndedError(Exception):
    """The recording has no more frames."""


class Feed:
    """Frame numbers and the clock carry on when the camera is reopened."""

    def __init__(self, settings: CameraSettings, on_loss: Callable[[], None]) -> None:
        """`on_loss` is called before a camera is closed, which may take for ever."""
        self.description = "no camera yet"
        self.index = -1
        self.skipped = 0
        self.overdue_at = math.inf
        """When the camera will have stalled, unless a frame comes."""
        self._error: str | None = None
        self._frame_at = 0.0
        self._settings = settings
        self._on_loss = on_loss
        self._camera: Camera | None = None
        self._retries = is_live(settings.source)
        self._wait_left = 0.0
        self._retry_seconds = 0.0
        self._clock = 0.0
        self._is_new = True
        """Whether the camera has yet to deliver a frame since it was opened."""
        self._first_index, self._delay = 0, 0.0
        """What a reopened camera's frame numbers and clock are moved on by."""

    @property
    def problem(self) -> str | None:
        """For any thread to ask, even while `read` is stuck."""
        return self._error or (self._stall_message() if time.monotonic() > self.overdue_at else None)

    def start(self, *, keep_trying: bool) -> None:
        """If the camera cannot be opened, raise CameraError, unless it is to `keep_trying`."""
        self._retries |= keep_trying
        try:
            self._open()
        except CameraError as error:
            if not keep_trying:
                raise
            self._fail(error)

    def configure(self, settings: CameraSettings) -> None:
        if settings != self._settings:
            self._on_loss()
            self.close()
            # Even a missing file is now worth waiting for: new settings never stop a running daemon.
            self._settings, self._retries = settings, True
            self._wait_left = self._retry_seconds = 0.0
            self.overdue_at = time.monotonic() + FIRST_FRAME_SECONDS

    def read(self) -> Frame | None:
        """The newest frame, or None if none came for a moment."""
        try:
            if (camera := self._camera) is None:
                self._reopen()
                return None
            frame = camera.read(POLL_SECONDS)
        except CameraError as error:
            self._on_error(error)
            return None
        if frame is None:
            raise RecordingEndedError
        now = time.monotonic()
        if self._is_new:
            self._resume(frame, now)
        if self._first_index:
            frame = Frame(
                self._first_index + frame.index, frame.time, frame.clock + self._delay, frame.planes
            )
        self.skipped += frame.index - self.index - 1
        self.index, self._clock, self._frame_at = frame.index, frame.clock, now
        self._wait_left = STALL_SECONDS + camera.frame_interval
        self.overdue_at = now + self._wait_left
        return frame

    def close(self) -> None:
        camera, self._camera = self._camera, None
        if camera:
            camera.close()

    def _open(self) -> None:
        self._camera = open_camera(self._settings)
        self.description = self._camera.description
        self._wait_left = FIRST_FRAME_SECONDS + self._camera.frame_interval
        self.overdue_at = time.monotonic() + STALL_SECONDS + self._camera.frame_interval
        self._is_new = True

    def _fail(self, error: CameraError) -> None:
        self._error = str(error)
        self._on_loss()
        self.close()
        self._wait_left = self._retry_seconds
        self._retry_seconds = min(max(2 * self._retry_seconds, POLL_SECONDS), LONGEST_RETRY_SECONDS)

    def _reopen(self) -> None:
        if self._wait_left > 0:
            time.sleep(POLL_SECONDS)
            self._wait_left -= POLL_SECONDS
        else:
            self._open()

    def _on_error(self, error: CameraError) -> None:
        if isinstance(error, CameraStalledError):
            # Counting the waits, not the time, avoids a false stall after the process was suspended.
            self._wait_left -= POLL_SECONDS
            if self._wait_left > 0:
                return
            error = CameraError(self._stall_message())
        if not self._retries:
            raise error
        self._fail(error)

    def _stall_message(self) -> str:
        return f"{self.description} has stalled and delivers no frames: check its cable or its network"

    def _resume(self, frame: Frame, now: float) -> None:
        """At the first frame of a camera that was just opened."""
        self._is_new, self._error, self._retry_seconds = False, None, 0.0
        self._first_index = self.index + 1
        self._delay = self._clock + now - self._frame_at - frame.clock
