"""Notices a covered, turned or switched camera, for the modes that do not notice it themselves."""

from dataclasses import replace

import numpy as np

from pidetect.detect.result import Result

MOST = 0.6
"""The share of the pixels, or of the keypoints, that is foreground when the view is in doubt."""
VANISHED = 0.1
"""It is in doubt too with less than this share of the usual number of keypoints, as under a cover."""
ENOUGH_KEYPOINTS = 50
ALL_OVER = 0.03
"""The least product of the deviations in x and y, as shares of the sides. An even scatter has 1/12."""
USUAL_SECONDS = 2.0
DOUBT_SECONDS = 0.6
"""Doubt that lasts this long is a scene change."""
WARM_UP_SECONDS = 1.0
SAMPLE_STEP = 8


class Upheaval:
    def __init__(self) -> None:
        self._started: float | None = None
        self._was_calm = False
        self._doubt_since: float | None = None
        self._usual_keypoints = 0.0
        self._clock = 0.0

    def review(self, result: Result, clock: float) -> Result:
        """The result, with `settled` and `scene_change` set. After a scene change, start a new `Upheaval`."""
        elapsed, self._clock = abs(clock - self._clock), clock
        if self._started is None or clock < self._started:
            self._started, self._usual_keypoints = clock, len(result.keypoints)
        if result.settled and not self._is_in_doubt(result):
            self._doubt_since = None
            self._usual_keypoints += (len(result.keypoints) - self._usual_keypoints) * min(
                1, elapsed / USUAL_SECONDS
            )
            self._was_calm = self._was_calm or clock - self._started >= WARM_UP_SECONDS
            return result if self._was_calm else replace(result, settled=False)
        if not self._was_calm:  # A model that is still learning has no view to have lost.
            self._usual_keypoints = len(result.keypoints)
            return replace(result, settled=False)
        if self._doubt_since is None:
            self._doubt_since = clock
        return replace(result, settled=False, scene_change=clock - self._doubt_since >= DOUBT_SECONDS)

    def _is_in_doubt(self, result: Result) -> bool:
        sample = result.mask[::SAMPLE_STEP, ::SAMPLE_STEP]
        if np.count_nonzero(sample) > MOST * sample.size:
            return True
        count = len(result.keypoints)
        if self._usual_keypoints >= ENOUGH_KEYPOINTS and count < VANISHED * self._usual_keypoints:
            return True
        if count < ENOUGH_KEYPOINTS or np.count_nonzero(result.foreground) <= MOST * count:
            return False
        # On a plain wall most keypoints are a visitor's, but they keep together.
        spread = result.keypoints[result.foreground].std(axis=0) / result.mask.shape[::-1]
        return bool(spread.prod() > ALL_OVER)
