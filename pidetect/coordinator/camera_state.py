"""What the coordinator knows of one camera."""

import math
import time
from collections.abc import Sequence

import msgspec

from pidetect.coordinator.seq_gaps import Gap
from pidetect.mqtt.messages import Foreground, Status, encode
from pidetect.settings.scene import MAX_POLYGONS

RATE_SECONDS = 3.0
"""The time constant of the exponential averages that rates are."""
SILENT_SECONDS = 100
"""A camera that has missed three statuses is no longer taken to be in motion."""
MAX_AREA_BYTES = 32 * 1024
"""Of a camera's zones, lines and ignored areas: about 2,000 corners. It bounds a full fleet's memory."""
MAX_UNWATCHED_FRAME_BYTES = 32 * 1024
"""A larger frame is kept only while a browser watches its camera, for the same reason."""

_NO_AREAS: dict[str, object] = {"zones": {}, "ignore": (), "lines": {}, "zone_heights": {}}
_REPORTED = [name for name in Status.__struct_fields__ if name not in ("v", "camera", *_NO_AREAS)]


class Rate:
    """An amount per second."""

    def __init__(self) -> None:
        self._value = self._updated = 0.0

    def at(self, now: float) -> float:
        return self._value * math.exp((self._updated - now) / RATE_SECONDS)

    def add(self, amount: float, now: float) -> None:
        self._value, self._updated = self.at(now) + amount / RATE_SECONDS, now


class CameraState:
    def __init__(self, name: str) -> None:
        self.name = name
        self.frame: bytes | None = None
        """The latest `foreground` message, with its mask still encoded."""
        self.areas: dict[str, object] | None = _NO_AREAS
        """Its zones, lines and ignored areas. None if they are too large to keep."""
        self.scene_revision: str | None = None
        self._availability = "unknown"
        self._reported: dict[str, object] = dict.fromkeys(_REPORTED) | {"problems": (), "remote": ()}
        self._moving: set[str | None] = set()
        self._last_heard: float | None = None
        self._skew: float | None = None
        self._messages, self._bytes = Rate(), Rate()
        self._position: tuple[object, int] | None = None
        self._lost = 0

    @property
    def is_offline(self) -> bool:
        return self._availability == "offline"

    @property
    def moving(self) -> set[str | None]:
        """The zones that have motion, with None for the whole frame."""
        silent = self._last_heard is not None and time.monotonic() - self._last_heard > SILENT_SECONDS
        return set() if silent or self.is_offline else self._moving

    @property
    def layout(self) -> bytes | None:
        """What its episodes are drawn on, as JSON."""
        size = {name: self._reported[name] for name in ("width", "height")}
        return encode(size | self.areas) if self.areas else None

    def now(self) -> float:
        """The time by the camera's clock."""
        return time.time() + (self._skew or 0)

    def note_traffic(self, size: int) -> None:
        now = time.monotonic()
        self._messages.add(1, now)
        self._bytes.add(size, now)
        self._last_heard = now

    def set_online(self, online: bool) -> None:
        self._availability = "online" if online else "offline"
        if not online:
            self.frame = None

    def lose_contact(self) -> None:
        """The broker is gone. What it still retains when it is back sets the state again."""
        self._availability, self._moving, self.frame = "unknown", set(), None

    def set_motion(self, zone: str | None, moving: bool) -> None:
        if not moving:
            self._moving.discard(zone)
        elif zone is None or len(self._moving) <= MAX_POLYGONS:
            self._moving.add(zone)

    def set_status(self, status: Status, retained: bool) -> None:
        self._reported = {name: getattr(status, name) for name in _REPORTED}
        self.set_areas({name: getattr(status, name) for name in _NO_AREAS}, status.scene_revision)
        # A retained status is of any age, and so says nothing about the clock.
        if not retained:
            self._note_sign_of_life(status.time)

    def set_areas(self, tables: dict[str, object], scene_revision: str | None) -> None:
        """From a status, or from a save that the camera has accepted and not yet reported."""
        encoded = {name: msgspec.Raw(encode(table)) for name, table in tables.items()}
        fits = sum(map(len, encoded.values())) <= MAX_AREA_BYTES
        self.areas = (self.areas or _NO_AREAS) | encoded if fits else None
        self.scene_revision = scene_revision

    def set_foreground(self, foreground: Foreground, watched: bool) -> None:
        if self._position and self._position[0] == foreground.run:
            self._lost += max(0, foreground.seq - self._position[1] - 1)
        else:
            self._lost = 0
        self._position = foreground.run, foreground.seq
        self._note_sign_of_life(foreground.time)
        frame = encode(foreground)
        self.frame = frame if watched or len(frame) <= MAX_UNWATCHED_FRAME_BYTES else None

    def summary(self, gaps: Sequence[Gap]) -> dict[str, object]:
        """Its entry in `GET /api/cameras`."""
        now = time.monotonic()
        moving = self.moving
        return {
            "camera": self.name,
            "availability": self._availability,
            **self._reported,
            **(self.areas or dict.fromkeys(_NO_AREAS)),
            "motion": None in moving,
            "zones_in_motion": sorted(zone for zone in moving if zone is not None),
            "silence": None if self._last_heard is None else round(now - self._last_heard, 1),
            "clock_skew": self._skew,
            "messages_per_second": round(self._messages.at(now), 1),
            "bytes_per_second": round(self._bytes.at(now)),
            "lost_messages": self._lost,
            "missing_events": sum(last - first + 1 for first, last in gaps),
            "event_holes": gaps,
        }

    def _note_sign_of_life(self, camera_time: float) -> None:
        self._skew = round(camera_time - time.time(), 3)
        if self._availability == "unknown":
            self._availability = "online"
