"""The parts that are shown each frame, and take next to no time until someone wants them."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pidetect.errors import PidetectError
from pidetect.frame import Frame
from pidetect.node.clips.keeper import ClipKeeper
from pidetect.node.control.server import ControlServer
from pidetect.scene.observation import Observation
from pidetect.settings.schema import Settings

if TYPE_CHECKING:
    from pidetect.node.describer import Describer


class FrameSinks:
    def __init__(self, settings: Settings, run: str, publish_view: Callable[[object], None]) -> None:
        self.control_problem: str | None = None
        self.clips = ClipKeeper(settings)
        self._keeps_clips = settings.clips.enabled
        self._run = run
        self._control: ControlServer | None = None
        self._publish_view = publish_view
        self._describer: Describer | None = None
        self._frame_requests: deque[Callable[[Frame], None]] = deque()
        self._configure_describer(settings)

    def open_control(self, serve: Callable[[], ControlServer]) -> None:
        try:
            self._control = serve()
        except (OSError, PidetectError) as error:
            self.control_problem = f"status, watch and snapshot cannot reach this daemon: {error}"

    def confirm(self, settings: Settings) -> None:
        """From any thread. Tells whoever waits for a reload which settings are in force."""
        if self._control:
            self._control.configure(settings)

    def want_frame(self, take: Callable[[Frame], None]) -> None:
        """From any thread. `take` is given a copy of the next frame, on the frame loop's thread."""
        self._frame_requests.append(take)

    def offer(self, frame: Frame, observation: Observation) -> None:
        if self._keeps_clips:
            self.clips.offer(frame, observation)
        if self._control is not None and self._control.queues:
            self._control.offer(frame, observation)
        if self._describer is not None:
            self._describer.offer(frame, observation)
        while self._frame_requests:
            self._frame_requests.popleft()(frame.copy())

    def configure(self, settings: Settings) -> None:
        self.clips.configure(settings)
        self._keeps_clips = settings.clips.enabled
        self._configure_describer(settings)

    @contextmanager
    def closing(self, deadline: float) -> Iterator[None]:
        """Each has work to finish, which it does alongside the others and the body of the `with`."""
        parts = [part for part in (self.clips, self._describer, self._control) if part]
        closers = [threading.Thread(target=part.close, daemon=True) for part in parts]
        for closer in closers:
            closer.start()
        yield
        for closer in closers:
            closer.join(max(deadline - time.monotonic(), 0))

    def _configure_describer(self, settings: Settings) -> None:
        if self._describer and settings.publish.descriptors:
            self._describer.configure(settings)
        elif self._describer:
            self._describer.close()
            self._describer = None
        elif settings.publish.descriptors:
            from pidetect.node.describer import Describer  # imports OpenCV

            self._describer = Describer(settings, self._run, self._publish_view)
