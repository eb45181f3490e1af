"""What one object did: the zones and lines that it passed, its stops, its path and its clearest view."""

from dataclasses import dataclass
from math import sqrt
from typing import Any

from pidetect.arrays import Flags
from pidetect.kernels import native
from pidetect.scene.areas import SceneAreas
from pidetect.scene.episodes import FrameTime
from pidetect.scene.observation import Rectangle, TrackEvent, TrackEventType
from pidetect.scene.polylines import outline_of, simplified

LEAST_STEP = 0.2
"""Smaller moves are ignored, so that someone who stands at a zone's edge does not keep entering it.

This and the next two are in sides of a square as large as the box: for a walker, a third of a stride.
"""
STATIONARY_RADIUS = 0.6
"""An object that keeps within this distance of one place has stayed put."""
LINE_MARGIN = 0.2
"""A line is crossed once the feet are this far past it."""
PAUSE_SECONDS = 1.0
"""After so long without a step, the path gets a point that shows when the pause ended."""
PATH_POINTS = 36
MOST_STEPS = 256
"""A longer record is simplified to `PATH_POINTS`, so that a track's memory is bounded."""
CLEARER = 1.1
"""A view is the clearest so far if it beats the last by this factor, so each object has only a few."""
OBSCURED_WORTH = 0.3
"""The worth of a view that the picture's border cuts or another object touches, beside a whole one."""


@dataclass(slots=True)
class _Step:
    at: FrameTime
    box: Rectangle
    feet: complex
    """The middle of the box's bottom edge, as x + yj."""


def _step(now: FrameTime, box: Rectangle) -> _Step:
    x, y, width, height = box
    return _Step(now, box, complex(x + width / 2, y + height - 0.5))


class TrackLog:
    """It is recorded from the first sighting, and reported from when `episode` is set."""

    def __init__(
        self, track: native.Track, cell: int, now: FrameTime, box: Rectangle, left_in: int | None
    ) -> None:
        self.episode: int | None = None
        self._left_in = left_in
        """The episode of the object that it broke away from. If it stays put, it is a thing left behind."""
        self._track = track
        self._cell = cell
        self._latest = self._stop = _step(now, box)
        self._steps = [self._latest]
        self._reported = 0
        """How many of the steps have been checked against zones and lines."""
        self._entered: dict[str, float] = {}
        """The zones that its feet are in, with the clock when they came."""
        self._clear_of: dict[str, complex] = {}
        """For each line, where its feet last were clear of it."""
        self._best_view = 0.0
        self._outline: tuple[int, int, Flags] | None = None
        self._is_still = False

    def record(self, now: FrameTime, box: Rectangle) -> None:
        step, last, side = _step(now, box), self._steps[-1], sqrt(box[2] * box[3])
        if abs(step.feet - last.feet) + abs(box[3] - last.box[3]) > LEAST_STEP * side:
            if now.clock - last.at.clock > PAUSE_SECONDS:
                self._steps.append(_Step(self._latest.at, last.box, last.feet))
            self._steps.append(step)
            if abs(step.feet - self._stop.feet) > STATIONARY_RADIUS * side:
                self._stop, self._is_still = step, False
            if len(self._steps) > MOST_STEPS:
                reported, unreported = self._steps[: self._reported], self._steps[self._reported :]
                self._steps = _simplified(reported)
                self._reported = len(self._steps)
                self._steps += _simplified(unreported)
        self._latest = step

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
        stayed = self._latest.at.clock - self._stop.at.clock
        has_stopped = stayed >= stationary_seconds and not self._is_still
        if has_stopped and self.episode is None:
            self.episode = self._left_in
        if self.episode is None:
            return []
        events = self._passages(areas) if self._reported < len(self._steps) else []
        if has_stopped:
            self._is_still = True
            events.append(self._event("still", self._latest, duration=stayed, path=self._path()))
        return events

    def review_zones(self) -> None:
        """Have the next report check where it stands, because the zones have changed."""
        self._steps.append(self._latest)

    def close(self, areas: SceneAreas) -> list[TrackEvent]:
        """The last events of an object that is gone. They have the time at which it was last seen."""
        if self.episode is None:
            return []
        last = self._latest
        self._steps.append(last)
        events = self._passages(areas)
        events += [self._leave(name, last) for name in list(self._entered)]
        duration = last.at.clock - self._steps[0].at.clock
        return [
            *events,
            self._event("done", last, duration=duration, path=self._path(), outline=self._corners()),
        ]

    def _passages(self, areas: SceneAreas) -> list[TrackEvent]:
        events = []
        for step in self._steps[self._reported :]:
            under_feet = {name: zone for name, zone in areas.zones.items() if zone.contains(step.feet)}
            events += [self._leave(name, step) for name in list(self._entered) if name not in under_feet]
            for name, line in areas.lines.items():
                before = self._clear_of.setdefault(name, step.feet)
                if line.distance(step.feet) >= LINE_MARGIN * sqrt(step.box[2] * step.box[3]):
                    self._clear_of[name] = step.feet
                    if direction := line.crossing(before, step.feet):
                        events.append(self._event("cross", step, line=name, direction=direction))
            for name, zone in under_feet.items():
                if name not in self._entered and zone.admits(step.box):
                    self._entered[name] = step.at.clock
                    events.append(self._event("enter", step, zone=name))
        self._reported = len(self._steps)
        return events

    def _leave(self, zone: str, step: _Step) -> TrackEvent:
        return self._event("leave", step, zone=zone, duration=step.at.clock - self._entered.pop(zone))

    def _event(self, kind: TrackEventType, step: _Step, **details: Any) -> TrackEvent:
        assert self.episode is not None
        at = step.at
        return TrackEvent(kind, at.time, at.frame, self.episode, self._track.id, step.box, **details)

    def _path(self) -> tuple[tuple[float, int, int], ...]:
        # Times are counted back from the last by the clock, since the Unix time may have stepped on the way.
        offset = self._latest.at.time - self._latest.at.clock
        steps = _simplified([*self._steps, self._latest])
        return tuple((step.at.clock + offset, int(step.feet.real), int(step.feet.imag)) for step in steps)

    def _corners(self) -> tuple[tuple[int, int], ...]:
        if self._outline is None:
            x, y, width, height = self._latest.box
            return ((x, y), (x, y + height), (x + width, y + height), (x + width, y))
        left, top, cells = self._outline
        return tuple(((left + x) * self._cell, (top + y) * self._cell) for x, y in outline_of(cells))


def _simplified(steps: list[_Step]) -> list[_Step]:
    by_clock = {step.at.clock: step for step in steps}
    steps = list(by_clock.values())
    if len(steps) <= PATH_POINTS:
        return steps
    return [steps[index] for index in simplified(list(by_clock), [step.feet for step in steps], PATH_POINTS)]
