"""Checks what arrives from a camera against the topic that it came on."""

from typing import TypeVar

import msgspec

from pidetect.errors import MessageError
from pidetect.mqtt.messages import Event, Foreground, Response, Status, Track, decode
from pidetect.mqtt.topics import Address
from pidetect.mqtt.views import MAX_VIEW_BYTES, View
from pidetect.settings.section import Name

FromCamera = TypeVar("FromCamera", bound=Foreground | Event | Track | Status | Response | View)


def read_json(address: Address, payload: bytes, kind: type[FromCamera]) -> FromCamera:
    """A broker's ACL vouches for the topic alone, so a message may not speak for another camera."""
    message = decode(payload, kind, MAX_VIEW_BYTES if kind is View else None)
    if message.camera != address.camera:
        raise MessageError("`camera` is not the name in the topic")
    return message


def read_switch(address: Address, payload: bytes, on: bytes, off: bytes) -> bool:
    """A payload that is one of two words."""
    try:
        msgspec.convert((address.camera, address.zone), tuple[Name, Name | None])
    except msgspec.ValidationError:
        raise MessageError("the topic holds a name that no camera or zone can have") from None
    if payload not in (on, off):
        raise MessageError(f"expected {on.decode()} or {off.decode()}")
    return payload == on
