"""What the pipeline makes of one frame. Every position is in the frame's pixels, from its top left."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from pidetect.detect.result import Result

EventType: TypeAlias = Literal["start", "end", "scene_change"]
TrackEventType: TypeAlias = Literal["enter", "leave", "cross", "still", "done"]
Direction: TypeAlias = Literal["left", "right"]
"""The side of a line that an object crossed to, for someone who looks from its first point to its second."""
Rectangle: TypeAlias = tuple[int, int, int, int]
"""x, y, width, height."""


@dataclass(slots=True)
class SceneObject:
    id: int
    """Stays with the object while it is followed, and is not used again."""
    box: Rectangle
    zones: tuple[str, ...]
    confirmed: bool
    """Whether it counts as motion."""
    confidence: float = 1.0
    """How sure the detector is of its foreground in this frame, from 0.5 to 1."""
    clearest: bool = False
    """True when it is confirmed and this frame is its clearest view so far. The last such frame wins."""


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
    objects: tuple[SceneObject, ...] = ()
    """For a start, what set it off."""


@dataclass(frozen=True, slots=True)
class TrackEvent:
    """Something that one confirmed object did."""

    type: TrackEventType
    time: float
    frame: int
    episode: int
    """The whole frame's episode in which the object was last motion."""
    object: int
    box: Rectangle
    """Where it is or, once it is gone, where it was last seen."""
    zone: str | None = None
    """For an enter or a leave."""
    line: str | None = None
    """For a cross."""
    direction: Direction | None = None
    """For a cross."""
    duration: float | None = None
    """Seconds: in the zone for a leave, in one place for a still, and in view for a done."""
    path: tuple[tuple[float, int, int], ...] | None = None
    """For a done, up to 48 of time, x, y: the middle of its box's bottom edge, on the clock of `time`."""
    outline: tuple[tuple[int, int], ...] | None = None
    """For a done, up to 32 corners of its shape in its clearest view."""


class Ending(NamedTuple):
    """What closes the open episodes and tracks when frames stop coming."""

    events: list[SceneEvent]
    tracks: list[TrackEvent]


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
    tracks: list[TrackEvent] = field(default_factory=list)
    """What single objects did in this frame."""
