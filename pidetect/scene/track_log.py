"""What one object did: the zones and lines that it passed, its stops, its path and its clearest view."""

from typing import Any

from pidetect.arrays import Flags
from pidetect.kernels import native
from pidetect.scene.areas import SceneAreas
from pidetect.scene.episodes import FrameTime
from pidetect.scene.observation import Rectangle, TrackEvent, TrackEventType
from pidetect.scene.outline import outline_of

LINE_MARGIN = 0.2
"""A line is crossed once the feet are this far past it, in sides of a square as large as the box."""
CLEARER = 1.1
"""A view is the clearest so far if it beats the last by this factor, so each object has only a few."""
OBSCURED_WORTH = 0.3
"""The worth of a view that the picture's border cuts or another object touches, beside a whole one."""


class TrackLog:
    """It is recorded from the first sighting, and reported from when `episode` is set."""

    def __init__(
        self, track: native.Track, cell: int, now: FrameTime, box: Rectangle, left_in: int | None
    ) -> None:
        self.episode: int | None = None
        self.trail = native.Trail(now, box)
        self._left_in = left_in
        """The episode of the object that it broke away from. If it stays put, it is a thing left behind."""
        self._track = track
        self._cell = cell
        self._born = now.clock
        self._entered: dict[str, float] = {}
        """The zones that its feet are in, with the clock when they came."""
        self._clear_of: dict[str, complex] = {}
        """For each line, where its feet last were clear of it."""
        self._best_view = 0.0
        self._outline: tuple[int, int, Flags] | None = None

    def take_view(self, areas: SceneAreas) -> bool:
        """Keep this frame's outline if it is the clearest so far, and say whether it is."""
        track = self._track
        worth = track.area * track.confidence
        if worth > CLEARER * self._best_view and (track.is_merged or areas.is_cut(track.box)):
            worth *= OBSCURED_WORTH
        if worth <= CLEARER * self._best_view:
            return False
        outline = track.cells()
        if not outline[2].any():
            return False
        self._best_view, self._outline = worth, outline
        return True

    def report(self, areas: SceneAreas, stationary_seconds: float) -> list[TrackEvent]:
        """What it has done since the last report."""
        trail = self.trail
        has_stopped = trail.stayed >= stationary_seconds and not trail.is_still
        if has_stopped and self.episode is None:
            self.episode = self._left_in
        if self.episode is None:
            return []
        steps = trail.take_steps()
        events = self._passages(steps, areas) if areas.zones or areas.lines or self._entered else []
        if has_stopped:
            trail.is_still = True
            events.append(self._event("still", trail.latest, duration=trail.stayed, path=self._path()))
        return events

    def close(self, areas: SceneAreas) -> list[TrackEvent]:
        """The last events of an object that is gone. They have the time at which it was last seen."""
        if self.episode is None:
            return []
        last = self.trail.latest
        events = self._passages([*self.trail.take_steps(), last], areas)
        events += [self._leave(name, last) for name in list(self._entered)]
        duration = last.clock - self._born
        return [
            *events,
            self._event("done", last, duration=duration, path=self._path(), outline=self._corners()),
        ]

    def _passages(self, steps: list[native.Step], areas: SceneAreas) -> list[TrackEvent]:
        events = []
        for step in steps:
            under_feet = {name: zone for name, zone in areas.zones.items() if zone.contains(step.feet)}
            events += [self._leave(name, step) for name in list(self._entered) if name not in under_feet]
            for name, line in areas.lines.items():
                before = self._clear_of.setdefault(name, step.feet)
                if line.distance(step.feet) >= LINE_MARGIN * step.side:
                    self._clear_of[name] = step.feet
                    if direction := line.crossing(before, step.feet):
                        events.append(self._event("cross", step, line=name, direction=direction))
            for name, zone in under_feet.items():
                if name not in self._entered and zone.admits(step.box):
                    self._entered[name] = step.clock
                    events.append(self._event("enter", step, zone=name))
        return events

    def _leave(self, zone: str, step: native.Step) -> TrackEvent:
        return self._event("leave", step, zone=zone, duration=step.clock - self._entered.pop(zone))

    def _event(self, kind: TrackEventType, step: native.Step, **details: Any) -> TrackEvent:
        assert self.episode is not None
        at = step.at
        return TrackEvent(kind, at.time, at.frame, self.episode, self._track.id, step.box, **details)

    def _path(self) -> tuple[tuple[float, int, int], ...]:
        # Times are counted back from the last by the clock, since the Unix time may have stepped on the way.
        offset = self.trail.latest.at.time - self.trail.latest.clock
        steps = self.trail.path()
        return tuple((step.clock + offset, int(step.feet.real), int(step.feet.imag)) for step in steps)

    def _corners(self) -> tuple[tuple[int, int], ...]:
        if self._outline is None:
            x, y, width, height = self.trail.latest.box
            return ((x, y), (x, y + height), (x + width, y + height), (x + width, y))
        left, top, cells = self._outline
        return tuple(((left + x) * self._cell, (top + y) * self._cell) for x, y in outline_of(cells))
