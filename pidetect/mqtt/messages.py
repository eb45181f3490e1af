"""Every JSON message, with the limits that a reader holds it to. Unknown fields are ignored."""

from functools import cache
from hashlib import sha256
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Final, Literal, Self, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from pidetect.errors import MessageError
from pidetect.settings.scene import MAX_POLYGONS, Coordinate, Line, Polygon, SceneSettings
from pidetect.settings.section import Name

if TYPE_CHECKING:
    from pidetect.scene.observation import SceneEvent, TrackEvent

V: Final = 1
"""The version of the messages. Adding a field does not change it."""

MAX_SIDE = 8192
"""Pixels: twice the largest Pi camera's width."""
MAX_OBJECTS = 1024
"""In one message. Only noise makes more."""
MAX_TEXT = 500
"""Characters: a sentence with a path and a remedy."""
MAX_PROBLEMS = 16
"""More than a camera has kinds of."""
MAX_POINTS = 256
"""In a path or an outline: over five times what a camera sends."""
LATEST_TIME = 253_402_300_799  # the last second that a calendar date can show
MODE_DESCRIPTION = "The detector's mode. `auto` reports lfbbm+ while that models most of the view, else pbas."

Count = Annotated[int, Meta(ge=0, le=2**53)]
Amount = Annotated[float, Meta(ge=0, le=1e12)]
Time = Annotated[float, Meta(ge=0, le=LATEST_TIME, description="Unix time, in seconds.")]
Side = Annotated[int, Meta(ge=1, le=MAX_SIDE)]
Pixel = Annotated[int, Meta(ge=0, le=MAX_SIDE)]
Label = Annotated[str, Meta(min_length=1, max_length=128)]
Text = Annotated[str, Meta(max_length=MAX_TEXT)]
Box = Annotated[tuple[Pixel, Pixel, Pixel, Pixel], Meta(description="x, y, width, height.")]
Series = Annotated[Label | None, Meta(description="Names the count that `seq` belongs to.")]
TimeUncertain = Annotated[bool, Meta(description="The camera's clock had not been set.")]


class RunLengthMask(Struct, gc=False):
    """COCO's compressed run-length mask, as `pycocotools.mask.decode` takes it."""

    size: Annotated[tuple[Side, Side], Meta(description="Height, then width.")]
    counts: str


class ForegroundObject(Struct, gc=False):
    """A connected piece of foreground, followed from frame to frame."""

    id: Count
    box: Box
    zones: Annotated[tuple[Name, ...], Meta(max_length=MAX_POLYGONS)] = ()
    confirmed: Annotated[bool, Meta(description="Whether it counts as motion.")] = False


class Foreground(Struct, kw_only=True):
    """One frame's foreground. It is empty once, when the foreground ends."""

    v: Literal[1]
    camera: Name
    run: Annotated[Label, Meta(description="Changes each time that the daemon starts.")]
    seq: Annotated[Count, Meta(description="Counts the run's foreground messages, so a gap shows a loss.")]
    frame: Annotated[Count, Meta(description="Counts captured frames from 0, dropped ones included.")]
    time: Time
    width: Side
    height: Side
    mode: Annotated[Label, Meta(description=MODE_DESCRIPTION)]
    keypoints: Annotated[list[tuple[Pixel, Pixel]], Meta(description="The foreground keypoints, as x, y.")]
    mask: RunLengthMask
    objects: Annotated[list[ForegroundObject], Meta(max_length=MAX_OBJECTS)] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.mask.size != (self.height, self.width):
            raise ValueError("the mask is not the size of the frame")


class EventObject(Struct, gc=False):
    """An object that set off a start."""

    id: Count
    box: Box


class Event(Struct, kw_only=True, omit_defaults=True):
    """Motion started or ended, or the view became another. It may arrive twice, with the same `id`."""

    topic: ClassVar = "event"
    v: Literal[1]
    camera: Name
    id: Label
    seq: Annotated[Count, Meta(description="Counts the camera's events, across restarts.")]
    type: Literal["start", "end", "scene_change"]
    time: Time
    frame: Count
    zone: Annotated[Name | None, Meta(description="Null for the whole frame.")]
    episode: Annotated[Label | Count | None, Meta(description="Shared by a start and its end.")] = None
    duration: Amount | None = None
    reason: Text | None = None
    objects: Annotated[tuple[EventObject, ...], Meta(max_length=MAX_OBJECTS, description="On a start.")] = ()
    clip: Annotated[Text | None, Meta(description="The name of the episode's clip on the camera.")] = None
    series: Series = None
    time_uncertain: TimeUncertain = False

    @classmethod
    def of(cls, event: "SceneEvent", *, camera: str, run: str, seq: int, clip: str | None = None) -> Self:
        return cls(
            v=V,
            camera=camera,
            id=f"{run}-{seq}",
            seq=seq,
            type=event.type,
            time=round(event.time, 3),
            frame=event.frame,
            zone=event.zone,
            episode=f"{run}-e{event.episode}",
            duration=None if event.duration is None else round(event.duration, 3),
            reason=event.reason,
            objects=tuple(EventObject(each.id, each.box) for each in event.objects[:MAX_OBJECTS]),
            clip=clip,
        )


class Track(Struct, kw_only=True, omit_defaults=True):
    """What one object did. It may arrive twice, with the same `id`. Positions are in the frame's pixels."""

    topic: ClassVar = "track"
    v: Literal[1]
    camera: Name
    id: Label
    seq: Annotated[Count, Meta(description="Counts the camera's track messages, across restarts.")]
    type: Literal["enter", "leave", "cross", "still", "done"]
    time: Time
    episode: Annotated[Label | Count | None, Meta(description="The whole frame's episode, as in `event`.")]
    object: Annotated[Count, Meta(description="The object's `id` in this run's foreground messages.")]
    box: Box
    run: Label | None = None
    frame: Count | None = None
    width: Side | None = None
    height: Side | None = None
    zone: Annotated[Name | None, Meta(description="For `enter` and `leave`.")] = None
    line: Annotated[Name | None, Meta(description="For `cross`.")] = None
    direction: Annotated[Label | None, Meta(description="For `cross`: left or right.")] = None
    duration: Annotated[Amount | None, Meta(description="Seconds, for `leave`, `still` and `done`.")] = None
    path: Annotated[
        tuple[tuple[Time, Pixel, Pixel], ...],
        Meta(max_length=MAX_POINTS, description="For `still` and `done`: its feet, as time, x, y."),
    ] = ()
    outline: Annotated[
        tuple[tuple[Pixel, Pixel], ...],
        Meta(max_length=MAX_POINTS, description="For `done`: a polygon of its clearest view."),
    ] = ()
    series: Series = None
    time_uncertain: TimeUncertain = False

    @classmethod
    def of(cls, track: "TrackEvent", *, camera: str, run: str, seq: int, shape: tuple[int, ...]) -> Self:
        """`shape` is the frame's height and width."""
        return cls(
            v=V,
            camera=camera,
            id=f"{run}-{seq}",
            seq=seq,
            type=track.type,
            time=round(track.time, 3),
            episode=f"{run}-e{track.episode}",
            object=track.object,
            box=track.box,
            run=run,
            frame=track.frame,
            width=shape[1],
            height=shape[0],
            zone=track.zone,
            line=track.line,
            direction=track.direction,
            duration=None if track.duration is None else round(track.duration, 3),
            path=tuple((round(when, 3), x, y) for when, x, y in track.path or ()),
            outline=track.outline or (),
        )


class QueueStatus(Struct, frozen=True):
    """The newest of one topic's messages in the outbox."""

    seq: Count
    cursor: Annotated[Text | None, Meta(description="As in a fetch. Null if none is kept.")]


class OutboxStatus(Struct, frozen=True):
    series: Label
    event: QueueStatus
    track: QueueStatus


class Status(Struct, kw_only=True):
    """How a camera is doing. Its counts start again with each run, except those of the outbox."""

    v: Literal[1]
    camera: Name
    time: Time
    health: Annotated[Label, Meta(description="ok, degraded, paused, stalled or stopped.")]
    paused: Annotated[bool, Meta(description="Also true while a paused camera is stalled or stopped.")] = (
        False
    )
    problems: Annotated[tuple[Text, ...], Meta(max_length=MAX_PROBLEMS)] = ()
    mode: Annotated[Text | None, Meta(description=MODE_DESCRIPTION)] = ""
    reason: Annotated[Text | None, Meta(description="Why `auto` reports that mode.")] = ""
    fps: Annotated[Amount | None, Meta(description="Frames handled a second.")] = 0.0
    frame_ms: Annotated[Amount | None, Meta(description="The mean time to handle a frame.")] = 0.0
    frames: Annotated[Count, Meta(description="Frames handled.")] = 0
    dropped: Annotated[Count | None, Meta(description="Frames skipped because a newer one was ready.")] = 0
    dropped_messages: Annotated[Count, Meta(description="Foreground messages that were not sent.")] = 0
    queued_events: Annotated[Count, Meta(description="Events that wait in the outbox.")] = 0
    dropped_events: Annotated[Count, Meta(description="Events ever lost to a full or damaged outbox.")] = 0
    queued_tracks: Count = 0
    dropped_tracks: Count = 0
    outbox: OutboxStatus | None = None
    foreground: Annotated[bool, Meta(description="Whether it sends `foreground` and outlines.")] = True
    temperature: Annotated[float | None, Meta(description="The processor's, in degrees Celsius.")] = None
    version: Text | None = ""
    run: Text = ""
    uptime: Amount = 0.0
    width: Side | None = None
    height: Side | None = None
    zones: Annotated[dict[Name, Polygon], Meta(max_length=MAX_POLYGONS)] = field(default_factory=dict)
    ignore: Annotated[tuple[Polygon, ...], Meta(max_length=MAX_POLYGONS)] = ()
    lines: Annotated[dict[Name, Line], Meta(max_length=MAX_POLYGONS)] = field(default_factory=dict)
    zone_heights: Annotated[dict[Name, tuple[Coordinate, Coordinate]], Meta(max_length=MAX_POLYGONS)] = field(
        default_factory=dict
    )
    scene_revision: Annotated[Label | None, Meta(description="Changes whenever [scene] does.")] = None
    remote: Annotated[tuple[Label, ...], Meta(max_length=16, description="What [remote] allows.")] = ()


class ZoneCounts(Struct):
    objects: Annotated[Count, Meta(description="How many are in the zone now.")]
    entries: Count


class LineCounts(Struct):
    left: Count
    right: Count


class Counts(Struct, kw_only=True):
    """What each zone and line has counted since the daemon started."""

    v: Literal[1]
    camera: Name
    zones: dict[Name, ZoneCounts]
    lines: dict[Name, LineCounts]


def scene_revision(scene: SceneSettings) -> str:
    """The same for the same settings, in any run."""
    return sha256(msgspec.json.encode(scene, order="deterministic")).hexdigest()[:16]


TransactionId = Label | Count


class Request(Struct, kw_only=True, omit_defaults=True):
    """Remote control, or a `fetch` of what the outbox holds, which needs nothing of `[remote]`."""

    v: Literal[1] = V
    id: Annotated[TransactionId | None, Meta(description="Anything: the response repeats it.")] = None
    action: Literal["set", "pause", "resume", "relearn", "snapshot", "fetch"]
    settings: Annotated[
        dict[Label, Any], Meta(max_length=128, description='For `set`: {"detector.mode": "pbas"}.')
    ] = field(default_factory=dict)
    if_revision: Annotated[Label | None, Meta(description="Refuse it unless `scene_revision` is this.")] = (
        None
    )
    expires: Annotated[Time | None, Meta(description="Refuse it after this time on the camera's clock.")] = (
        None
    )
    topic: Annotated[Literal["event", "track"], Meta(description="For `fetch`.")] = "event"
    cursor: Annotated[Text | None, Meta(description="For `fetch`: the last response's, or else all.")] = None
    run: Annotated[Text | None, Meta(description="For `fetch`: only this run is to answer.")] = None


class Response(Struct, kw_only=True, omit_defaults=True):
    """The answer to one request."""

    v: Literal[1]
    camera: Name
    id: TransactionId | None
    ok: bool
    error: Text | None = None
    code: Annotated[Label | None, Meta(description="For some refusals: conflict or expired.")] = None
    scene_revision: Annotated[Label | None, Meta(description="After `if_revision`: the one in force.")] = None
    image: Annotated[bytes | None, Meta(description="For `snapshot`: a JPEG file, in base64.")] = None
    messages: Annotated[list[msgspec.Raw] | None, Meta(description="For `fetch`, oldest first.")] = None
    cursor: Annotated[Text | None, Meta(description="For `fetch`: names the last of them.")] = None
    more: Annotated[bool | None, Meta(description="For `fetch`: whether to ask again.")] = None


# The largest stay under Mosquitto 2.1's packet limit, past which it disconnects the sender.
MAX_BYTES: dict[type[Struct], int] = {
    Foreground: 1_990_000,
    Response: 1_990_000,
    Status: 1024 * 1024,
    Request: 64 * 1024,
    Event: 64 * 1024,
    Track: 64 * 1024,
}

Message = TypeVar("Message", bound=Struct)

encode = msgspec.json.Encoder().encode


def decode(payload: bytes, kind: type[Message], max_bytes: int | None = None) -> Message:
    """Read a message from the network. `max_bytes` is for kinds that `MAX_BYTES` does not list."""
    limit = max_bytes or MAX_BYTES[kind]
    if len(payload) > limit:
        raise MessageError(f"{len(payload)} bytes is more than the {limit} allowed")
    try:
        message: Message = _decoder(kind).decode(payload)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise MessageError(str(error)[:MAX_TEXT]) from error
    return message


@cache
def _decoder(kind: type[Struct]) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind)
