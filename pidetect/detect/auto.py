"""The default mode: a small network that decides from LFBBM+'s and PBAS's models of the background."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from pidetect.arrays import Flags, Image, Points
from pidetect.detect.frame_stats import UNKNOWN, FrameStats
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
QUIET_SECONDS = 2.0
"""However quiet the frames, the models see one after this long. No run of them counts for longer."""
LONGEST_QUIET_SECONDS = 8.0
"""That wait doubles up to this, for as long as nothing changes."""
SLACK_SECONDS = 0.001
"""Comes off that wait, so that rounding does not decide for a frame that comes just as it ends."""
START_UP_SECONDS = 2.0
START_UP_DYNAMIC_PERCENT = 20
"""A view with so much of leaves or water takes that long to learn, which is more than the warm-up."""
FORMER_VIEW_SECONDS = 900.0
"""How long the last view's model is kept. In an older one, too much would have been moved."""
POOR_FIT_PERCENT = 25
"""With more foreground than this, the last view's model is tried too: a lamp may be back on."""

Found: TypeAlias = tuple[Points, Flags, Image, Image]
"""The kernel's keypoints, which of them are foreground, and the cells' confidence and change."""


class Watch(NamedTuple):
    """A way to pass over quiet frames with one call. It holds until the detector is next used or changed."""

    until: float
    """The time from which a frame must be processed, however quiet."""
    is_quiet: Callable[[Planes], bool]


NO_WATCH = Watch(-math.inf, lambda _planes: False)


class ViewModel:
    """All that has been learned of one view."""

    def __init__(self, width: int, height: int, colour: bool, weights: Packed) -> None:
        self.kernel = native.Auto(width, height, colour, weights)
        self.scene_change = SceneChangeDetector()
        self.reporter = ModeReporter()
        self.stats: FrameStats | None = None
        """Of the last frame that was not quiet, once the warm-up is over."""
        self.has_settled = self.has_changed = False
        self._shape = (height, width)
        self._ignored: IgnoredArea | None = None
        self._spare_milliseconds = 0.0

    def ignore(self, area: IgnoredArea | None) -> None:
        if area and area is not self._ignored:
            self._ignored = area
            self.kernel.ignore(area.cells(self.kernel.cell).view(np.uint8))

    def review(self, found: Found, elapsed: float) -> Result:
        """Makes a result of what the kernel has just found, and judges the view by it."""
        kernel = self.kernel
        if kernel.is_warm and not kernel.was_quiet:
            self.stats = FrameStats._make(kernel.stats())
            self.has_changed = self.scene_change.update(self.stats, elapsed)
            self.reporter.update(self.stats, elapsed)
        keypoints, foreground, confidence, change = found
        mode, reason = self.reporter.report
        settled = kernel.is_warm and not self.scene_change.in_doubt
        return Result(
            keypoints, foreground, confidence, mode, reason, settled, False, kernel.cell, change, self._shape
        )

    def learn(self, elapsed: float, settings: DetectorSettings) -> None:
        if not self.scene_change.in_doubt:
            milliseconds, self._spare_milliseconds = divmod(1000 * elapsed + self._spare_milliseconds, 1)
            self.kernel.learn(int(milliseconds), settings.still_seconds)

    def misfit(self) -> int:
        """The percentage of the last frame that this model does not explain."""
        return 100 if self.scene_change.in_doubt else self.stats.foreground if self.stats else 0


class Auto:
    def __init__(self, width: int, height: int, colour: bool, weights: Packed | None = None) -> None:
        self.keeps_layers = False
        self.layers: Layers | None = None
        """If `keeps_layers`, those of the last frame that was not quiet."""
        self._format = (width, height, colour, weights or shipped())
        self._model = ViewModel(*self._format)
        self._former: ViewModel | None = None
        self._longest_skip = 0.0
        """For how many seconds after the last result quiet frames may be skipped."""
        self._seconds = self._former_expires = self._quiet_seconds = 0.0

    def watch(self, now: float) -> Watch:
        return Watch(now + self._longest_skip - self._quiet_seconds, self._model.kernel.is_quiet)

    def skip(self, seconds: float) -> None:
        self._quiet_seconds += seconds

    def process(
        self,
        planes: Planes,
        elapsed: float,
        learning: bool,
        settings: DetectorSettings,
        ignored: IgnoredArea | None = None,
    ) -> Result:
        model = self._model
        if ignored:
            model.ignore(ignored)
        waited = round(elapsed + self._quiet_seconds, 6)  # the same however the quiet frames were added up
        may_skip = waited < self._longest_skip
        found = model.kernel.apply(planes, settings.threshold, settings.sensitivity, may_skip)
        if model.kernel.was_quiet:
            self._quiet_seconds = waited
            return model.review(found, waited)
        elapsed = min(waited, elapsed + QUIET_SECONDS, LONGEST_STEP_SECONDS)
        result = model.review(found, elapsed)
        self._seconds, self._quiet_seconds = self._seconds + min(waited, LONGEST_STEP_SECONDS), 0
        if learning and (self._former or model.has_changed):
            result = self._follow_view(result, planes, elapsed, settings, ignored)
        if self._model is model:
            if self.keeps_layers:
                self.layers = untiled(*model.kernel.inspect())
            if learning:
                model.learn(elapsed, settings)
        if (
            self._seconds < START_UP_SECONDS
            and model.stats
            and model.stats.dynamic >= START_UP_DYNAMIC_PERCENT
        ):
            result.settled = False
        self._model.has_settled |= result.settled
        wait = min(max(2 * waited, QUIET_SECONDS), LONGEST_QUIET_SECONDS)
        self._longest_skip = wait - SLACK_SECONDS if result.settled and not result.scene_change else 0.0
        return result

    def _follow_view(
        self,
        result: Result,
        planes: Planes,
        elapsed: float,
        settings: DetectorSettings,
        ignored: IgnoredArea | None,
    ) -> Result:
        """Goes back to the former view's model if that fits much better, or starts a new one if none fits."""
        model = self._model
        former = self._former = self._former if self._seconds < self._former_expires else None
        if former and model.misfit() > POOR_FIT_PERCENT:
            former.ignore(ignored)
            found = former.kernel.apply(planes, settings.threshold, settings.sensitivity, False)
            other = former.review(found, elapsed)
            if former.stats and former.stats.similarity != UNKNOWN and 2 * former.misfit() < model.misfit():
                other.scene_change = model.scene_change.in_doubt
                self._change_to(former)
                return other
        if model.has_changed:
            self._change_to(ViewModel(*self._format))
            result.foreground[:], result.confidence[:] = False, 0
            # A camera that is still being moved loses one view after another, which is all one change.
            result.scene_change = model.has_settled
        return result

    def _change_to(self, model: ViewModel) -> None:
        if self._model.has_settled:
            self._former, self._former_expires = self._model, self._seconds + FORMER_VIEW_SECONDS
        elif self._former is model:
            self._former = None
        self._model = model
