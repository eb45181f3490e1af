"""Tells when the camera has been covered, turned or switched to infrared, as opposed to relit."""

from dataclasses import replace

import numpy as np

from pidetect.detect.frame_stats import UNKNOWN, FrameStats
from pidetect.detect.result import Result

MIN_SIMILARITY = 35
"""Below this the frame shows another view. No change of light in the test scenes comes near it."""
MAX_FOREGROUND = 50
"""Percent. It counts in place of the similarity where the background is bare, as on a plain wall."""
DOUBT_SECONDS = 0.6
"""Doubt that lasts this long is a scene change. A flash or a passing hand is shorter."""

MIN_COLOURFUL = 25
"""Percent. A view with less colour than this has too little to show an infrared switch."""
COLOUR_FACTOR = 5
"""Colour that comes or goes by this factor is an infrared switch."""
MIN_LEVEL_FOR_COLOUR = 30
"""Grey levels. In a darker picture, colour is noise."""
COLOUR_SECONDS = 1.5
"""Colour that fades more slowly than this is dusk."""

MOVED_CELLS = 4
MOVED_SECONDS = 0.7
"""Shake swings to and fro. An offset of so many cells that stays so long is a camera that has been moved."""

MIN_KEYPOINTS = 50
"""With fewer background keypoints than this, their number says nothing about the view."""
KEYPOINT_SECONDS = 2.0
"""The time constant of the usual number of background keypoints."""
WARM_UP_SECONDS = 1.0
"""The least that a new model learns before its foreground counts."""
SAMPLE_STEP = 8
"""Pixels between those that are counted for the share of foreground."""


class SceneChangeDetector:
    """Start a new one with each new model of the background."""

    def __init__(self) -> None:
        self._doubt_seconds = 0.0
        self._colourful: float | None = None
        self._offset = (0, 0)
        self._offset_seconds = 0.0

    @property
    def in_doubt(self) -> bool:
        return self._doubt_seconds > 0

    def update(self, stats: FrameStats, elapsed: float) -> bool:
        """Takes in one frame, and says whether the view is by now another."""
        is_bare = stats.similarity == UNKNOWN
        differs = stats.foreground > MAX_FOREGROUND if is_bare else stats.similarity < MIN_SIMILARITY
        has_switched, has_moved = self._has_switched_colour(stats, elapsed), self._has_moved(stats, elapsed)
        self._doubt_seconds = self._doubt_seconds + elapsed if differs or has_switched or has_moved else 0
        # One frame is never enough, however long the gap before it.
        return self._doubt_seconds > max(DOUBT_SECONDS, elapsed)

    def _has_switched_colour(self, stats: FrameStats, elapsed: float) -> bool:
        usual, now = self._colourful, stats.colourful
        if usual is None or stats.level < MIN_LEVEL_FOR_COLOUR:
            self._colourful = None if stats.level < MIN_LEVEL_FOR_COLOUR else now
            return False
        if max(now, usual) >= max(MIN_COLOURFUL, COLOUR_FACTOR * min(now, usual)):
            return True
        self._colourful = usual + (now - usual) * elapsed / (elapsed + COLOUR_SECONDS)
        return False

    def _has_moved(self, stats: FrameStats, elapsed: float) -> bool:
        x, y = self._offset
        # In a bare view, an offset may be only an object's edge that matches one that it hides.
        if stats.similarity == UNKNOWN or abs(stats.shake_x - x) > 1 or abs(stats.shake_y - y) > 1:
            self._offset, self._offset_seconds = (stats.shake_x, stats.shake_y), 0
            return False
        self._offset_seconds += elapsed
        return self._offset_seconds > MOVED_SECONDS and max(abs(x), abs(y)) >= MOVED_CELLS


class SceneChangeFromResults:
    """Feeds a `SceneChangeDetector` from the results of the papers' modes, which measure no view themselves.

    The similarity is the share of the usual number of background keypoints that is still there.
    """

    def __init__(self) -> None:
        self._detector = SceneChangeDetector()
        self._usual_keypoints = 0.0
        self._age = 0.0
        self._clock: float | None = None
        self._has_settled = False

    def review(self, result: Result, clock: float) -> Result:
        """The result, with `settled` and `scene_change` set."""
        elapsed, self._clock = 0 if self._clock is None else abs(clock - self._clock), clock
        self._age += elapsed
        background = len(result.foreground) - int(np.count_nonzero(result.foreground))
        if not self._has_settled:
            self._usual_keypoints = background
        usual = self._usual_keypoints
        sample = result.confidence[::SAMPLE_STEP, ::SAMPLE_STEP]
        stats = FrameStats(
            similarity=round(100 * background / usual) if usual >= MIN_KEYPOINTS else UNKNOWN,
            foreground=100 * int(np.count_nonzero(sample)) // sample.size,
        )
        has_changed = self._detector.update(stats, elapsed) and self._has_settled
        settled = result.settled and self._age >= WARM_UP_SECONDS and not self._detector.in_doubt
        if settled:
            self._has_settled = True
            self._usual_keypoints += (background - usual) * min(1, elapsed / KEYPOINT_SECONDS)
        return result if settled else replace(result, settled=False, scene_change=has_changed)
