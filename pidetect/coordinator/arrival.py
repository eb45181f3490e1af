"""An event or a track message as it reached the coordinator, checked and ready to store."""

import time
from typing import NamedTuple

import msgspec

from pidetect.errors import MessageError
from pidetect.mqtt.messages import Event, Track, decode, encode
from pidetect.mqtt.reader import read_json
from pidetect.mqtt.topics import Address

MAX_DEPTH = 32
"""Levels of nesting. Unknown fields are kept, so they must be fit to pass on to any client."""

_KINDS: dict[str, type[Event] | type[Track]] = {"event": Event, "track": Track}


class Arrival(NamedTuple):
    message: Event | Track
    json: str
    """All of its fields, those that this version does not know included."""
    received: float
    """Unix time, by the coordinator's clock."""
    former_name: str | None = None
    """The name under which a renamed camera first sent it."""


def read_arrival(topic: str, payload: bytes) -> Arrival:
    # The prefix is not checked: the broker may still hold messages from before it was changed.
    *_, camera, kind = topic.split("/")
    message = read_json(Address(camera, kind), payload, _KINDS[kind])
    return Arrival(message, encode(_fields(payload)).decode(), time.time())


def read_fetched(camera: str, kind: str, payload: bytes) -> Arrival:
    """It is stored under the camera that answered, whichever name it bears."""
    message = decode(payload, _KINDS[kind])
    former_name, message.camera = None if message.camera == camera else message.camera, camera
    return Arrival(message, encode(_fields(payload) | {"camera": camera}).decode(), time.time(), former_name)


def _fields(payload: bytes) -> dict[str, object]:
    try:
        fields: dict[str, object] = msgspec.json.decode(payload)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise MessageError(str(error)) from None
    if _is_deeper(fields, MAX_DEPTH):
        raise MessageError(f"nested more than {MAX_DEPTH} deep")
    return fields


def _is_deeper(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_is_deeper(child, levels - 1) for child in children)
