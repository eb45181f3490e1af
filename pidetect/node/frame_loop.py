"""The frame loop: from the camera, through the pipeline, to the socket, all on one thread.

A camera can hang inside the kernel, so this is not the main thread, and nothing waits long for it.
"""

import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial

from pidetect.frame import Frame
from pidetect.node.feed import Feed, RecordingEndedError
from pidetect.node.sinks import FrameSinks
from pidetect.node.uplink.uplink import Uplink
from pidetect.pipeline import Pipeline
from pidetect.scene.observation import Observation, SceneEvent, TrackEvent
from pidetect.settings.camera import CameraSettings
from pidetect.settings.schema import Settings


class FrameLoop:
    """Its public methods are for other threads: they queue a call, which is made between frames."""

    def __init__(
        self, settings: Settings, uplink: Uplink, sinks: FrameSinks, on_change: Callable[[], None]
    ) -> None:
        """`on_change` is called when the camera is lost, and when the loop ends."""
        self.feed = Feed(settings.camera, on_loss=self._on_loss)
        self.paused = False
        """As last asked. The loop follows before it handles another frame."""
        self.iterations = 0
        """Goes up for as long as the loop is not stuck, with or without frames."""
        self.handled = 0
        self.busy_seconds = 0.0
        self.observation: Observation | None = None
        """Of the last frame."""
        self.ended = False
        self.error: Exception | None = None
        self._pipeline = Pipeline(settings)
        self._uplink = uplink
        self._sinks = sinks
        self._on_change = on_change
        self._calls: deque[Callable[[], None]] = deque()
        self._is_detecting = True
        self._new_camera: CameraSettings | None = None
        self._stopping = False
        self._thread: threading.Thread

    def start(self, *, wait_for_camera: bool, on_ready: Callable[[], None]) -> None:
        self._thread = threading.Thread(
            target=self._run, args=(wait_for_camera, on_ready), name="frames", daemon=True
        )
        self._thread.start()

    def configure(self, settings: Settings) -> None:
        self._calls.append(partial(self._configure, settings))

    def relearn(self) -> None:
        self._calls.append(self._pipeline.relearn)

    def pause(self, paused: bool) -> None:
        if paused != self.paused:
            self.paused = paused
            self._calls.append(partial(self._pause, paused))

    def stop(self, timeout: float) -> None:
        self._stopping = True
        self._thread.join(timeout)

    def _run(self, wait_for_camera: bool, on_ready: Callable[[], None]) -> None:
        try:
            self.feed.start(keep_trying=wait_for_camera)
            self._next_frame()  # so that the first status can tell the size and the method
            on_ready()
            while not self._stopping:
                self._next_frame()
        except RecordingEndedError:
            pass
        except Exception as error:
            self.error = error
        finally:
            self._finish("stopped")
            self.ended = True
            self._on_change()
            self.feed.close()

    def _next_frame(self) -> None:
        if self._new_camera is not None:
            self.feed.configure(self._new_camera)
            self._new_camera = None
        self.iterations += 1
        frame = self.feed.read()
        # After the wait, so that a pause or an ignored area that came during it applies to this frame.
        while self._calls:
            self._calls.popleft()()
        if frame is None or not self._is_detecting:
            return
        began = time.monotonic()
        observation = self._pipeline.process(frame)
        if observation is self.observation:  # A quiet frame, with nothing new to publish.
            self._sinks.offer(frame, observation)
        else:
            self._publish(frame, observation)
        self.handled += 1
        self.busy_seconds += time.monotonic() - began

    def _publish(self, frame: Frame, observation: Observation) -> None:
        self.observation = observation
        self._uplink.foreground.offer(frame, observation)
        self._sinks.offer(frame, observation)
        if observation.events or observation.tracks:
            self._report(observation.events, observation.tracks)
        self._uplink.last_visit.offer(frame, observation)

    def _configure(self, settings: Settings) -> None:
        self._pipeline.configure(settings)
        self._sinks.configure(settings)
        self._new_camera = settings.camera  # not now: a frame of the old camera may be in hand

    def _pause(self, paused: bool) -> None:
        self._is_detecting = not paused
        if paused:
            self._finish("paused")
        else:
            self._pipeline.relearn()

    def _on_loss(self) -> None:
        self._finish("camera_lost")
        self._on_change()

    def _finish(self, reason: str) -> None:
        self._uplink.foreground.end()
        events, tracks = self._pipeline.finish(reason)
        if events or tracks:
            self._report(events, tracks)

    def _report(self, events: list[SceneEvent], tracks: list[TrackEvent]) -> None:
        assert self.observation
        self._uplink.report(events, tracks, self.observation.result.shape, self._sinks.clips.clip_name)
