"""The cameras as they are now. Any thread may call any method."""

import threading
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager

from pidetect.coordinator.camera_state import CameraState
from pidetect.coordinator.roster import Roster
from pidetect.coordinator.seq_gaps import Gap


class Fleet:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._roster = Roster()
        self._watchers: Counter[str] = Counter()

    @property
    def dropped_names(self) -> int:
        return self._roster.dropped

    @contextmanager
    def hearing(self, name: str, size: int, retained: bool = False) -> Iterator[CameraState]:
        """Counts a valid message, and lends out its camera to be brought up to date."""
        with self._lock:
            camera = self._roster.hear(name, time.monotonic(), retained)
            if not retained:
                camera.note_traffic(size)
            yield camera

    def note(self, name: str, size: int) -> None:
        """Counts a valid message that changes nothing else."""
        with self.hearing(name, size):
            pass

    def clear_motion(self, name: str, zone: str | None) -> None:
        with self._lock:
            if camera := self._roster.cameras.get(name):
                camera.set_motion(zone, False)

    def forget(self, name: str) -> None:
        with self._lock:
            self._roster.remove(name)

    def get(self, name: str) -> CameraState | None:
        with self._lock:
            return self._roster.cameras.get(name)

    def lose_contact(self) -> None:
        with self._lock:
            for camera in self._roster.cameras.values():
                camera.lose_contact()

    def places_in_motion(self) -> list[tuple[str, str | None]]:
        with self._lock:
            return [(camera.name, zone) for camera in self._roster.cameras.values() for zone in camera.moving]

    def names(self) -> list[str]:
        with self._lock:
            return list(self._roster.cameras)

    def summaries(self, gaps: Mapping[str, list[Gap]]) -> list[dict[str, object]]:
        with self._lock:
            return [
                camera.summary(gaps.get(camera.name, ()))
                | {"established": camera.name in self._roster.established}
                for camera in sorted(self._roster.cameras.values(), key=lambda camera: camera.name)
            ]

    def frames(self, names: Iterable[str]) -> dict[str, bytes]:
        with self._lock:
            cameras = filter(None, map(self._roster.cameras.get, names))
            return {camera.name: camera.frame for camera in cameras if camera.frame}

    def is_watched(self, name: str) -> bool:
        return name in self._watchers

    @contextmanager
    def watching(self, names: Collection[str]) -> Iterator[None]:
        """Meanwhile these cameras' frames are kept whatever their size."""
        with self._lock:
            self._watchers += Counter(names)
        try:
            yield
        finally:
            with self._lock:
                self._watchers -= Counter(names)
