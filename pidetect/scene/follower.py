"""From one frame's patches to tracks that are, or are not yet, motion."""

from pidetect.scene.blobs import Blob, bodies
from pidetect.scene.judge import RENEWAL_SECONDS, Judge
from pidetect.scene.track import Track
from pidetect.scene.tracker import Tracker
from pidetect.settings.scene import SceneSettings


class Follower:
    """Holds what depends on the settings and the picture's size. The tracker outlives a change of either."""

    def __init__(
        self, tracker: Tracker, settings: SceneSettings, still_seconds: float, shape: tuple[int, ...]
    ) -> None:
        height, width = shape
        self.judging_seconds = 2 * settings.confirm_seconds + RENEWAL_SECONDS
        """About the longest that it takes to confirm something that keeps moving."""
        self._tracker = tracker
        self._judge = Judge(settings, still_seconds, height, width)
        self._picture = (0, 0, width, height)
        self._longer_side = max(shape)
        self._min_area = settings.min_area * height * width

    def follow(self, blobs: list[Blob], clock: float, settled: bool) -> list[Track]:
        found = [body for body in bodies(blobs, self._longer_side) if body.area >= self._min_area]
        tracks = self._tracker.update(found, clock, self._picture)
        self._judge.review(tracks, blobs, clock, settled)
        return tracks
