"""Makes objects and events of a detector's results."""

from pidetect.detect.result import Result
from pidetect.scene.areas import Areas
from pidetect.scene.blobs import find_blobs
from pidetect.scene.episodes import Episodes, Moment
from pidetect.scene.follower import Follower
from pidetect.scene.observation import Observation, SceneEvent, SceneObject
from pidetect.scene.track import Track
from pidetect.scene.tracker import Tracker
from pidetect.settings.scene import SceneSettings


class Scene:
    def __init__(self, settings: SceneSettings, still_seconds: float, shape: tuple[int, ...]) -> None:
        self._settings = settings
        self._tracker = Tracker()
        self._episodes = Episodes()
        self._now = Moment(0, 0.0, 0.0)
        self._pending: list[SceneEvent] = []
        self.configure(settings, still_seconds, shape)

    def configure(self, settings: SceneSettings, still_seconds: float, shape: tuple[int, ...]) -> None:
        """Change the settings or the picture's size. A removed zone's `end` comes with the next events."""
        removed: list[str | None] = [name for name in self._settings.zones if name not in settings.zones]
        self._pending += self._episodes.end(removed, self._now, "zone_removed")
        self._settings = settings
        self.areas = Areas(settings, *shape)
        self._follower = Follower(self._tracker, settings, still_seconds, shape)

    def forget_objects(self) -> None:
        self._tracker.clear()

    def finish(self, reason: str) -> list[SceneEvent]:
        """End the open episodes, at the time of the last frame."""
        self._tracker.clear()
        events, self._pending = self._pending, []
        return events + self._episodes.end_all(self._now, reason)

    def observe(self, result: Result, now: Moment) -> Observation:
        """Take in one frame's result, whose ignored areas are already cleared."""
        self._now = now
        events, self._pending = self._pending, []
        if result.scene_change:
            self._tracker.clear()
            events += self._episodes.scene_change(now)
        blobs = find_blobs(result.mask, self._settings.min_area)
        tracks = self._follower.follow(blobs, now.clock, result.settled)
        moving: list[str | None] = []
        objects = [self._report(track, result, moving) for track in tracks]
        events += self._episodes.update(moving, now, self._settings.end_seconds, may_start=result.settled)
        has_foreground = bool(blobs or result.foreground.any() or result.mask.max())
        zone_motion = {name: name in self._episodes for name in self._settings.zones}
        return Observation(result, has_foreground, objects, events, None in self._episodes, zone_motion)

    def _report(self, track: Track, result: Result, moving: list[str | None]) -> SceneObject:
        """Describe a track, and add the places where it is motion to `moving`."""
        left, top, right, bottom = track.shown
        zones = self.areas.zones_of(track.shown, result.mask)
        if track.confirmed:
            moving += (None, *zones)
            if track.zones_passed:
                # It may have crossed a narrow zone while it was still being judged.
                since = self._now.clock - self._follower.judging_seconds
                passed, track.zones_passed = track.zones_passed, {}
                moving += (name for name in self._settings.zones if passed.get(name, since) > since)
        elif zones:
            track.zones_passed |= dict.fromkeys(zones, self._now.clock)
        return SceneObject(track.id, (left, top, right - left, bottom - top), zones, track.confirmed)
