"""What `auto` reports as its mode: whether LFBBM+ has a model of most of the view.

It is a report, not a switch. The network reads both models in every frame, and where keypoints are few or
unsteady, PBAS's layers are all that it has to go on.
"""

from typing import NamedTuple

from pidetect.detect.frame_stats import FrameStats


class Report(NamedTuple):
    mode: str
    reason: str


LEARNING = Report("pbas", "learning the background")
STEADY = Report("lfbbm+", "keypoints stay in place")
DYNAMIC = Report("pbas", "keypoints do not stay in place")
BARE = Report("pbas", "too few keypoints")

# Each pair of limits is for leaving `lfbbm+` and for returning to it, so that the report does not flap.
MAX_DYNAMIC_PERCENT = (50, 35)
MIN_KEYPOINTS = (20, 40)
DELAY_SECONDS = 3.0
"""Another report must have been due for this long, so that a passing object changes nothing."""


class ModeReporter:
    def __init__(self) -> None:
        self.report = LEARNING
        self._outdated_seconds = 0.0

    def update(self, stats: FrameStats, elapsed: float) -> None:
        returning = self.report in (DYNAMIC, BARE)
        if stats.dynamic > MAX_DYNAMIC_PERCENT[returning]:
            due = DYNAMIC
        elif stats.background_keypoints < MIN_KEYPOINTS[returning]:
            due = BARE
        else:
            due = STEADY
        self._outdated_seconds = 0 if due is self.report else self._outdated_seconds + elapsed
        if self.report is LEARNING or self._outdated_seconds > DELAY_SECONDS:
            self.report, self._outdated_seconds = due, 0
