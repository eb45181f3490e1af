"""Turns motion into paired `start` and `end` events."""

from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from pidetect.scene.observation import SceneEvent, SceneObject


class FrameTime(NamedTuple):
    """A frame's place in time, as in `Frame`."""

    frame: int
    time: float
    clock: float


@dataclass(slots=True)
class _Episode:
    number: int
    started: float
    last_motion: float


class Episodes:
    """One episode at a time for each place: a zone's name, or None for the whole frame."""

    def __init__(self) -> None:
        self._open: dict[str | None, _Episode] = {}
        self._numbers = count(1)

    def __contains__(self, place: str | None) -> bool:
        return place in self._open

    @property
    def number(self) -> int:
        """That of the whole frame's episode, which must be open."""
        return self._open[None].number

    def update(
        self, moving: dict[str | None, list[SceneObject]], now: FrameTime, end_seconds: float
    ) -> list[SceneEvent]:
        """Note the objects that are motion in each place. Places with none for `end_seconds` end."""
        events = []
        for place, objects in moving.items():
            if episode := self._open.get(place):
                episode.last_motion = now.clock
            else:
                episode = self._open[place] = _Episode(next(self._numbers), now.clock, now.clock)
                events.append(
                    SceneEvent("start", now.time, now.frame, place, episode.number, objects=tuple(objects))
                )
        quiet = [
            place for place, episode in self._open.items() if now.clock - episode.last_motion > end_seconds
        ]
        return events + self.end(quiet, now, "quiet") if quiet else events

    def end(self, places: list[str | None], now: FrameTime, reason: str) -> list[SceneEvent]:
        """End those of `places` that are open, zones first, so that they nest within the frame's episode."""
        events = []
        for place in reversed(list(self._open)):
            if place in places:
                episode = self._open.pop(place)
                duration = max(0.0, now.clock - episode.started)
                events.append(SceneEvent("end", now.time, now.frame, place, episode.number, duration, reason))
        return events

    def end_all(self, now: FrameTime, reason: str) -> list[SceneEvent]:
        return self.end(list(self._open), now, reason)

    def scene_change(self, now: FrameTime) -> list[SceneEvent]:
        ends = self.end_all(now, "scene_change")
        return [*ends, SceneEvent("scene_change", now.time, now.frame, None, next(self._numbers))]
