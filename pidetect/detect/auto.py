"""The default mode: a small network that decides from LFBBM+'s and PBAS's models of the background."""

import numpy as np

from pidetect.detect.frame_stats import FrameStats
from pidetect.detect.ignored import IgnoredArea
from pidetect.detect.mode_report import ModeReporter
from pidetect.detect.network import Layers, Packed, shipped, untiled
from pidetect.detect.result import Result
from pidetect.detect.scene_change import SceneChangeDetector
from pidetect.frame import Planes
from pidetect.kernels import native
from pidetect.settings.detector import DetectorSettings

LONGEST_STEP_SECONDS = 10.0
"""A longer gap between frames counts as this long, so that one frame never outweighs the whole model."""
LONGEST_QUIET_SECONDS = 1.0
"""However quiet the frames, the models see one this often, to follow the light."""
START_UP_SECONDS = 2.0
START_UP_DYNAMIC_PERCENT = 20
"""A view with so much of leaves or water takes that long to learn, which is more than the warm-up."""


class Auto:
    def __init__(self, width: int, height: int, colour: bool, weights: Packed | None = None) -> None:
        self.keeps_layers = False
        self.layers: Layers | None = None
        """If `keeps_layers`, those of the last frame that was not quiet."""
        self._shape, self._colour, self._weights = (height, width), colour, weights or shipped()
        self._seconds = 0.0
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._kernel = native.Auto(self._shape[1], self._shape[0], self._colour, self._weights)
        self._scene_change = SceneChangeDetector()
        self._reporter = ModeReporter()
        self._ignored: IgnoredArea | None = None
        self._last: Result | None = None
        self._has_settled = False
        self._quiet_seconds = 0.0
        self._spare_milliseconds = 0.0

    def process(
        self,
        planes: Planes,
        elapsed: float,
        learning: bool,
        settings: DetectorSettings,
        ignored: IgnoredArea | None = None,
        all_keypoints: bool = True,
    ) -> Result:
        kernel, last = self._kernel, self._last
        if ignored and ignored is not self._ignored:
            self._ignored = ignored
            kernel.ignore(ignored.cells(kernel.cell).view(np.uint8))
        elapsed += self._quiet_seconds
        may_skip = last is not None and last.settled and elapsed < LONGEST_QUIET_SECONDS
        found = kernel.apply(planes, settings.threshold, settings.sensitivity, may_skip, all_keypoints)
        self._quiet_seconds = elapsed if kernel.was_quiet else 0
        if found is None:
            assert last
            return last
        keypoints, foreground, confidence, change = found
        settled, scene_change = kernel.was_quiet, False
        if not kernel.was_quiet:
            if self.keeps_layers:
                self.layers = untiled(*kernel.inspect())
            settled, scene_change = self._update(min(elapsed, LONGEST_STEP_SECONDS), learning, settings)
        if kernel is not self._kernel:
            foreground[:], confidence[:] = False, 0
        mode, reason = self._reporter.report
        self._last = Result(
            keypoints,
            foreground,
            confidence,
            mode,
            reason,
            settled,
            scene_change,
            kernel.cell,
            change,
            self._shape,
        )
        return self._last

    def _update(self, elapsed: float, learning: bool, settings: DetectorSettings) -> tuple[bool, bool]:
        """Learns from the frame, or starts afresh. Returns `settled` and `scene_change`."""
        self._seconds += elapsed
        settled = False
        if self._kernel.is_warm:
            stats = FrameStats._make(self._kernel.stats())
            if self._scene_change.update(stats, elapsed) and learning:
                # A camera that is still being moved loses one view after another, which is all one change.
                is_news = self._has_settled
                self._start_afresh()
                return False, is_news
            self._reporter.update(stats, elapsed)
            is_early = self._seconds < START_UP_SECONDS and stats.dynamic >= START_UP_DYNAMIC_PERCENT
            settled = not (is_early or self._scene_change.in_doubt)
            self._has_settled |= settled
        if learning and not self._scene_change.in_doubt:
            milliseconds, self._spare_milliseconds = divmod(1000 * elapsed + self._spare_milliseconds, 1)
            self._kernel.learn(int(milliseconds), settings.still_seconds)
        return settled, False
