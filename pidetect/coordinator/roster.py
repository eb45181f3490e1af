"""The list of cameras, bounded so that a flood of new names neither fills the memory nor pushes one out."""

from collections import OrderedDict

from pidetect.coordinator.camera_state import CameraState
from pidetect.settings.coordinator import MAX_CAMERAS

MAX_NEWCOMERS = MAX_CAMERAS
"""Past this the middle one goes, which keeps those from before a flood and those from after it."""
MAX_NAMES = 50_000
"""Names whose first message is remembered, listed or not. They take about 10 MB."""
ESTABLISHED_SECONDS = 5.0
"""A name that is heard again after this long is a real camera's."""
RETIRED_SECONDS = 86_400.0
"""An established camera gives up its place only when it is needed, and after this long a silence."""


class Roster:
    def __init__(self) -> None:
        self.cameras: dict[str, CameraState] = {}
        self.established: OrderedDict[str, float] = OrderedDict()
        """When each was last heard, the longest silent first."""
        self.dropped = 0
        """How often a name lost its place for want of room."""
        self._newcomers: list[str] = []
        self._first_heard: OrderedDict[str, float] = OrderedDict()

    def hear(self, name: str, now: float, retained: bool = False) -> CameraState:
        """The camera of that name, new or not. A retained message is the broker's, and establishes none."""
        if name not in self.cameras:
            self._add(name, now)
        if name in self.established:
            self.established[name] = now
            self.established.move_to_end(name)
        elif not retained and now - self._first_heard.get(name, 0) >= ESTABLISHED_SECONDS:
            self._establish(name, now)
        return self.cameras[name]

    def remove(self, name: str) -> None:
        self._first_heard.pop(name, None)
        if self.cameras.pop(name, None) and self.established.pop(name, None) is None:
            self._newcomers.remove(name)

    def _add(self, name: str, now: float) -> None:
        self.cameras[name] = CameraState(name)
        self._newcomers.append(name)
        if len(self._newcomers) > MAX_NEWCOMERS:
            del self.cameras[self._newcomers.pop(MAX_NEWCOMERS // 2)]
            self.dropped += 1
        self._first_heard.setdefault(name, now)
        if len(self._first_heard) > MAX_NAMES:
            self._first_heard.popitem(last=False)

    def _establish(self, name: str, now: float) -> None:
        if len(self.established) >= MAX_CAMERAS:
            quietest, last_heard = next(iter(self.established.items()))
            if now - last_heard < RETIRED_SECONDS:
                return
            self.remove(quietest)
            self.dropped += 1
        self._newcomers.remove(name)
        self.established[name] = now
