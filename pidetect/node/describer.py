"""Publishes views of the objects in front of the camera, from a thread of its own."""

import logging
import math
import queue
import threading
import time
from collections.abc import Callable, Iterator

from pidetect.frame import Frame
from pidetect.mqtt.views import View
from pidetect.recognition.view_extractor import FORGET_SECONDS, Sample, Sampler, ViewExtractor
from pidetect.scene.observation import Observation
from pidetect.settings.schema import Settings

WAITING_SAMPLES = 3
"""When the thread is this many samples behind, further ones are skipped."""
CLOSE_SECONDS = 1.5
"""The longest wait at shutdown. Waiting samples get half of it, and held views the rest."""

log = logging.getLogger(__name__)


class Describer:
    def __init__(self, settings: Settings, run: str, publish: Callable[[View], None]) -> None:
        self._sampler = Sampler(settings)
        self._extractor = ViewExtractor(settings.name, run)
        self._publish = publish
        self._samples: queue.SimpleQueue[Sample | None] = queue.SimpleQueue()
        self._deadline = math.inf
        self._thread = threading.Thread(target=self._work, name="describer", daemon=True)
        self._thread.start()

    def offer(self, frame: Frame, observation: Observation) -> None:
        """Called for every frame. At most it copies the picture."""
        if self._samples.qsize() < WAITING_SAMPLES and (sample := self._sampler.take(frame, observation)):
            self._samples.put(sample)

    def configure(self, settings: Settings) -> None:
        self._sampler.settings = settings

    def close(self) -> None:
        """Publish what is still held, and stop."""
        self._deadline = time.monotonic() + CLOSE_SECONDS / 2
        self._samples.put(None)
        self._thread.join(CLOSE_SECONDS)

    def _work(self) -> None:
        while (sample := self._next_sample()) and time.monotonic() < self._deadline:
            self._publish_all(self._extractor.extract(sample))
        self._publish_all(self._extractor.finish())

    def _next_sample(self) -> Sample | None:
        try:
            return self._samples.get(timeout=FORGET_SECONDS)
        except queue.Empty:
            self._publish_all(self._extractor.finish())
            return self._samples.get()

    def _publish_all(self, views: Iterator[View]) -> None:
        try:
            for view in views:
                self._publish(view)
        except Exception:  # One awkward frame must not end recognition until the next restart.
            log.exception("Could not describe an object")
