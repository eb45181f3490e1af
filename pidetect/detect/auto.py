"""The default mode: LFBBM+ where keypoints can be trusted, and a small PBAS beside it everywhere."""

from pidetect.detect.frame_stats import FrameStats
from pidetect.detect.lead import LEARNING, Lead
from pidetect.detect.result import Result
from pidetect.detect.scene_change import SceneChangeDetector
from pidetect.frame import Planes
from pidetect.kernels import native
from pidetect.settings.detector import DetectorSettings

LONGEST_STEP_SECONDS = 10.0
START_UP_SECONDS = 2.0
RESTLESS_PERCENT = 20
"""A view with this much of leaves or water takes that long to learn, which is more than the warm-up."""


class Auto:
    def __init__(self, width: int, height: int, colour: bool) -> None:
        self._format = (width, height, colour)
        self._seconds = 0.0
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._kernel = native.Auto(*self._format)
        self._watch = SceneChangeDetector()
        self._lead = Lead()
        self._has_settled = False
        self._spare_milliseconds = 0.0

    def process(self, planes: Planes, elapsed: float, learning: bool, settings: DetectorSettings) -> Result:
        elapsed = min(elapsed, LONGEST_STEP_SECONDS)
        self._seconds += elapsed
        keypoints, foreground, mask, change = self._kernel.apply(
            planes, settings.threshold, settings.sensitivity
        )
        leader, settled = LEARNING, False
        cell, shape = self._kernel.cell, (self._format[1], self._format[0])
        if self._kernel.is_warm:
            signs = FrameStats._make(self._kernel.signs())
            if self._watch.update(signs, elapsed) and learning:
                # A camera that is still being moved loses one view after another, which is all one change.
                is_news = self._has_settled
                self._start_afresh()
                foreground[:], mask[:] = False, 0
                return Result(keypoints, foreground, mask, *LEARNING, False, is_news, cell, change, shape)
            leader = self._lead.follow(signs, elapsed)
            is_early = self._seconds < START_UP_SECONDS and signs.dynamic >= RESTLESS_PERCENT
            settled = not (is_early or self._watch.in_doubt)
            self._has_settled |= settled
        if learning and not self._watch.in_doubt:
            milliseconds, self._spare_milliseconds = divmod(1000 * elapsed + self._spare_milliseconds, 1)
            self._kernel.learn(int(milliseconds), settings.still_seconds)
        return Result(keypoints, foreground, mask, *leader, settled, False, cell, change, shape)
