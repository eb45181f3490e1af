"""Makes objects and events of a detector's results."""

from pidetect.detect.result import Result
from pidetect.scene.areas import Areas
from pidetect.scene.blobs import find_blobs
from pidetect.scene.episodes import Episodes, Moment
from pidetect.scene.observation import Observation, SceneEvent, SceneObject
from pidetect.scene.tracker import Tracker
from pidetect.settings.scene import SceneSettings


class Scene:
    def __init__(self, settings: SceneSettings) -> None:
        self._settings = settings
        self._areas: Areas | None = None
        self._tracker = Tracker()
        self._episodes = Episodes()
        self._now = Moment(0, 0.0, 0.0)
        self._pending: list[SceneEvent] = []

    def configure(self, settings: SceneSettings) -> None:
        """Change settings between frames. A removed zone's `end` comes with the next events."""
        removed: list[str | None] = [name for name in self._settings.zones if name not in settings.zones]
        self._pending += self._episodes.end(removed, self._now, "zone_removed")
        self._settings = settings
        self._areas = None

    def forget_objects(self) -> None:
        self._tracker.clear()

    def finish(self, reason: str) -> list[SceneEvent]:
        """End the open episodes, at the time of the last frame."""
        self._tracker.clear()
        events, self._pending = self._pending, []
        return events + self._episodes.end_all(self._now, reason)

    def observe(self, result: Result, now: Moment) -> Observation:
        """Take in one frame's result, and clear its ignored areas in place."""
        self._now = now
        events, self._pending = self._pending, []
        if self._areas is None or self._areas.shape != result.mask.shape:
            self._areas = Areas(self._settings, *result.mask.shape)
        self._areas.clear_ignored(result)
        if result.scene_change:
            self._tracker.clear()
            events += self._episodes.scene_change(now)
        blobs = find_blobs(result.mask, max(1, round(self._settings.min_area * result.mask.size)))
        objects = []
        moving: list[str | None] = []
        for track in self._tracker.update(blobs, now.clock):
            track.confirmed |= result.settled and now.clock - track.born >= self._settings.confirm_seconds
            left, top, right, bottom = track.box
            zones = self._areas.zones_of(track.box, result.mask)
            objects.append(
                SceneObject(track.id, (left, top, right - left, bottom - top), zones, track.confirmed)
            )
            if track.confirmed:
                moving += (None, *zones)
        events += self._episodes.update(moving, now, self._settings.end_seconds)
        has_foreground = bool(blobs or result.foreground.any() or result.mask.max())
        zone_motion = {name: name in self._episodes for name in self._settings.zones}
        return Observation(result, has_foreground, objects, events, None in self._episodes, zone_motion)
