"""Which names get a place in the list of cameras.

The list is bounded, yet a flood of new names must neither push real cameras out nor keep them from
getting in. What tells them apart is that a real camera keeps talking.
"""

from collections import OrderedDict
from dataclasses import dataclass

from pidetect.coordinator.camera_state import CameraState
from pidetect.settings.coordinator import MAX_CAMERAS

MAX_NEWCOMERS = MAX_CAMERAS // 2
"""Twice over: the first that came, and the latest."""
MAX_REMEMBERED = 50_000
PROOF_SECONDS = 5.0
"""A name that is heard again after this long is established."""
RETIRED_SECONDS = 86_400.0
"""An established camera gives up its place only when it is needed, and after this long a silence."""


@dataclass(slots=True)
class _Place:
    camera: CameraState
    first_heard: float
    last_heard: float


class Roster:
    def __init__(self) -> None:
        self.dropped = 0
        """How often a name lost its place for want of room."""
        self._established: OrderedDict[str, _Place] = OrderedDict()
        self._first: OrderedDict[str, _Place] = OrderedDict()
        self._latest: OrderedDict[str, _Place] = OrderedDict()
        self._groups = (self._established, self._first, self._latest)
        # When dropped names were first heard, so that a quiet camera can prove itself during a flood.
        self._remembered: OrderedDict[str, float] = OrderedDict()

    def hear(self, name: str, now: float, retained: bool = False) -> CameraState:
        """The camera of that name, new or not. A retained message is the broker's word, and no proof."""
        group = self._group_of(name)
        if group is None:
            group = self._admit(name, now)
        place = group[name]
        place.last_heard = now
        group.move_to_end(name)
        proven = not retained and now - place.first_heard >= PROOF_SECONDS
        if proven and group is not self._established and self._make_room(now):
            self._established[name] = group.pop(name)
        return place.camera

    def get(self, name: str) -> CameraState | None:
        group = self._group_of(name)
        return None if group is None else group[name].camera

    def remove(self, name: str) -> None:
        for group in self._groups:
            group.pop(name, None)

    def cameras(self) -> list[CameraState]:
        return [place.camera for group in self._groups for place in group.values()]

    def is_established(self, name: str) -> bool:
        return name in self._established

    def _group_of(self, name: str) -> OrderedDict[str, _Place] | None:
        for group in self._groups:
            if name in group:
                return group
        return None

    def _admit(self, name: str, now: float) -> OrderedDict[str, _Place]:
        group = self._first if len(self._first) < MAX_NEWCOMERS else self._latest
        group[name] = _Place(CameraState(name), self._remembered.pop(name, now), now)
        if len(group) > MAX_NEWCOMERS:
            self._drop_quietest(group)
        return group

    def _make_room(self, now: float) -> bool:
        if len(self._established) < MAX_CAMERAS:
            return True
        quietest = next(iter(self._established.values()))
        if now - quietest.last_heard < RETIRED_SECONDS:
            return False
        self._drop_quietest(self._established)
        return True

    def _drop_quietest(self, group: OrderedDict[str, _Place]) -> None:
        name, place = group.popitem(last=False)
        self.dropped += 1
        self._remembered[name] = place.first_heard
        if len(self._remembered) > MAX_REMEMBERED:
            self._remembered.popitem(last=False)
