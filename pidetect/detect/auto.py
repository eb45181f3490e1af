"""The default mode: LFBBM+ where keypoints can be trusted, and a small PBAS beside it everywhere."""

from pidetect.camera.frame import Planes
from pidetect.detect.lead import LEARNING, Lead
from pidetect.detect.result import Result
from pidetect.detect.signs import Signs
from pidetect.detect.view_watch import ViewWatch
from pidetect.kernels import native
from pidetect.settings.detector import DetectorSettings

LONGEST_STEP_SECONDS = 10.0


class Auto:
    def __init__(self, width: int, height: int, colour: bool) -> None:
        self._format = (width, height, colour)
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._kernel = native.Auto(*self._format)
        self._watch = ViewWatch()
        self._lead = Lead()
        self._has_settled = False
        self._spare_milliseconds = 0.0

    def process(self, planes: Planes, elapsed: float, learning: bool, settings: DetectorSettings) -> Result:
        elapsed = min(elapsed, LONGEST_STEP_SECONDS)
        milliseconds, self._spare_milliseconds = divmod(1000 * elapsed + self._spare_milliseconds, 1)
        found = self._kernel.apply(
            planes,
            settings.threshold,
            settings.sensitivity,
            settings.still_seconds,
            int(milliseconds),
            learning and not self._watch.in_doubt,
        )
        if not self._kernel.is_warm:
            return Result(*found, *LEARNING, settled=False)
        signs = Signs._make(self._kernel.signs())
        if self._watch.has_changed(signs, elapsed) and learning:
            # A camera that is still being moved loses one view after another, which is all one change.
            is_news = self._has_settled
            self._start_afresh()
            keypoints, foreground, mask = found
            foreground[:], mask[:] = False, 0
            return Result(keypoints, foreground, mask, *LEARNING, settled=False, scene_change=is_news)
        settled = not self._watch.in_doubt
        self._has_settled |= settled
        return Result(*found, *self._lead.follow(signs, elapsed), settled)
