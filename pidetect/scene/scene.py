"""Makes objects and events of a detector's results."""

from dataclasses import dataclass, field

from pidetect.detect.result import Result
from pidetect.frame import Frame
from pidetect.kernels import native
from pidetect.scene.areas import SceneAreas
from pidetect.scene.episodes import Episodes, FrameTime
from pidetect.scene.observation import Ending, Observation, SceneEvent, SceneObject, TrackEvent
from pidetect.scene.track_log import TrackLog
from pidetect.settings.scene import SceneSettings

ZONE_MEMORY_SECONDS = 3.0
"""A zone that an object passed this long before `confirm_seconds` began still gets its start."""


@dataclass(slots=True)
class _Object:
    evidence: native.Evidence
    log: TrackLog
    zones_passed: dict[str, float] = field(default_factory=dict)
    """When it was last in each zone, while it is not confirmed."""


class Scene:
    def __init__(self, settings: SceneSettings, still_seconds: float) -> None:
        self._settings, self._still_seconds = settings, still_seconds
        self.is_idle = False
        """Whether the last observation had nothing in it, and nothing is under way."""
        self._episodes = Episodes()
        self._objects: dict[int, _Object] = {}
        self._now = FrameTime(0, 0.0, 0.0)
        self._events: list[SceneEvent] = []
        self._tracks: list[TrackEvent] = []
        self._next_id = 1
        self._tracker: native.Tracker | None = None
        self._layout = ((1, 1), (1, 1), 1)
        """The frame's height and width, the same in cells, and a cell's side."""
        self._apply_settings()

    def configure(self, settings: SceneSettings, still_seconds: float) -> None:
        """Change the settings. A removed zone's `end` comes with the next events."""
        removed: list[str | None] = [name for name in self._settings.zones if name not in settings.zones]
        self._events += self._episodes.end(removed, self._now, "zone_removed")
        self._settings, self._still_seconds = settings, still_seconds
        self._apply_settings()
        for each in self._objects.values():
            each.log.trail.mark()  # so that where it stands is checked against the new zones

    def forget_objects(self) -> None:
        """Give up every track. Their last events come with the next frame's."""
        for number in list(self._objects):
            self._close(number)
        if self._tracker:
            self._next_id, self._tracker = self._tracker.next_id, None

    def finish(self, reason: str) -> Ending:
        """End the open tracks and episodes, at the time of the last frame."""
        self.forget_objects()
        self._events += self._episodes.end_all(self._now, reason)
        return Ending(*self._take_events())

    def skip_to(self, clock: float, result: Result) -> None:
        """While `is_idle`, this does for any number of frames that have no foreground."""
        self._filter.next_frame(result, clock)

    def observe(self, result: Result, frame: Frame) -> Observation:
        """Take in a frame and the detector's result for it."""
        now = self._now = FrameTime(frame.index, frame.time, frame.clock)
        if result.scene_change:
            self.forget_objects()
            self._events += self._episodes.scene_change(now)
        tracker = self._tracker_for(result)
        tracks = tracker.update(
            result.confidence, result.change, frame.planes, now.clock, self._filter.min_area
        )
        for track in tracker.ended:
            self._close(track.id)
        self._filter.next_frame(result, now.clock)
        moving: dict[str | None, list[SceneObject]] = {}
        objects = [found for track in tracks if (found := self._follow(track, moving))]
        self._events += self._episodes.update(moving, now, self._settings.end_seconds)
        for found in objects:
            self._report(found)
        events, track_events = self._take_events()
        has_foreground = tracker.has_foreground or bool(result.foreground.any())
        zones = {name: name in self._episodes for name in self._settings.zones}
        motion = None in self._episodes
        self.is_idle = not (has_foreground or motion or self._objects or events or track_events)
        return Observation(result, has_foreground, objects, events, motion, zones, track_events)

    def _apply_settings(self) -> None:
        self._areas = SceneAreas(self._settings, *self._layout)
        self._filter = native.MotionFilter(self._settings, self._still_seconds, *self._layout[0])

    def _tracker_for(self, result: Result) -> native.Tracker:
        layout = (result.shape, result.confidence.shape, result.cell)
        if layout != self._layout:
            self.forget_objects()
            self._layout = layout
            self._apply_settings()
        if self._tracker is None:
            self._tracker = native.Tracker(*layout, self._next_id)
        return self._tracker

    def _follow(self, track: native.Track, moving: dict[str | None, list[SceneObject]]) -> SceneObject | None:
        """Describe a track, unless it is too small, and list it in `moving` where it is motion."""
        known = self._objects.get(track.id) or self._add(track)
        confirmed = known.evidence.update(self._filter)
        box = self._areas.box_of(track)
        known.log.trail.record(self._now, box)
        if not track.is_established and not confirmed and track.area < self._filter.min_area:
            return None
        zones = self._areas.zones
        within = tuple([name for name, zone in zones.items() if zone.holds(track, box)]) if zones else ()
        found = SceneObject(track.id, box, within, confirmed, track.confidence)
        if confirmed:
            track.is_established = True
            for place in (None, *within, *self._take_zones_passed(known, found)):
                # While the view is in doubt, an object's outline is too unsure to start a zone's episode.
                if self._filter.settled or place is None or place in self._episodes:
                    moving.setdefault(place, []).append(found)
        elif within:
            known.zones_passed |= dict.fromkeys(within, self._now.clock)
        return found

    def _add(self, track: native.Track) -> _Object:
        parent = self._objects.get(track.parent)
        left_in = parent.log.episode if parent else None
        log = TrackLog(track, self._layout[2], self._now, self._areas.box_of(track), left_in)
        is_entering = self._areas.is_near_border(track.box)
        evidence = native.Evidence(track, parent.evidence if parent else None, is_entering)
        added = self._objects[track.id] = _Object(evidence, log)
        return added

    def _take_zones_passed(self, known: _Object, found: SceneObject) -> list[str]:
        """The zones that an object crossed and left before it was confirmed."""
        if not known.zones_passed:
            return []
        passed, known.zones_passed = known.zones_passed, {}
        since = self._now.clock - self._settings.confirm_seconds - ZONE_MEMORY_SECONDS
        return [
            name
            for name, zone in self._areas.zones.items()
            if passed.get(name, since) > since and name not in found.zones and zone.admits(found.box)
        ]

    def _report(self, found: SceneObject) -> None:
        log = self._objects[found.id].log
        if found.confirmed:
            log.episode = self._episodes.number
        self._tracks += log.report(self._areas, self._settings.stationary_seconds)
        if log.episode is not None:
            found.clearest = log.take_view(self._areas) and found.confirmed

    def _close(self, number: int) -> None:
        self._tracks += self._objects.pop(number).log.close(self._areas)

    def _take_events(self) -> tuple[list[SceneEvent], list[TrackEvent]]:
        taken, self._events, self._tracks = (self._events, self._tracks), [], []
        return taken
