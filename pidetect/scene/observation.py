"""What the pipeline makes of one frame."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from pidetect.detect.result import Result

EventType: TypeAlias = Literal["start", "end", "scene_change"]


@dataclass(slots=True)
class SceneObject:
    id: int
    """Stays with the object while it is followed, and is not used again."""
    box: tuple[int, int, int, int]
    """x, y, width, height."""
    zones: tuple[str, ...]
    confirmed: bool
    """Whether it has moved as a real object does, and so counts as motion."""


@dataclass(frozen=True, slots=True)
class SceneEvent:
    type: EventType
    time: float
    frame: int
    zone: str | None
    """None for the whole frame."""
    episode: int
    """Shared by a start and its end. A scene change has a number of its own."""
    duration: float | None = None
    """For an end, the seconds since its start."""
    reason: str | None = None
    """For an end, what ended it."""


@dataclass(slots=True)
class Observation:
    result: Result
    """The detector's result, with no foreground left in ignored areas."""
    has_foreground: bool
    objects: list[SceneObject]
    events: list[SceneEvent]
    motion: bool
    zones: dict[str, bool]
    """Whether each zone has motion."""
