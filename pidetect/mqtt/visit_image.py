"""The `image` topic: a plain JPEG of the last visit, whose comment segment says which visit it is."""

from typing import Literal

from msgspec import Struct

from pidetect.errors import MessageError
from pidetect.mqtt.messages import Label, Time, decode, encode
from pidetect.settings.section import Name

MAX_IMAGE_BYTES = 1_990_000
"""Under Mosquitto 2.1's packet limit."""
JFIF_START = b"\xff\xd8\xff\xe0"
"""The markers for the start of an image and for JFIF's header, which must come first."""
COMMENT = b"\xff\xfe"
"""The marker of a comment segment. Two bytes of length follow each marker, and count themselves."""


class Caption(Struct, kw_only=True):
    v: Literal[1]
    camera: Name
    episode: Label
    time: Time
    kind: Literal["outline", "photo"]
    privacy: int = 0
    """A checksum of the settings that decided what it may show."""


def with_caption(jpeg: bytes, caption: Caption) -> bytes:
    text, at = encode(caption), _end_of_segment(jpeg, 2)
    return jpeg[:at] + COMMENT + (len(text) + 2).to_bytes(2) + text + jpeg[at:]


def read_caption(jpeg: bytes) -> Caption:
    at = _end_of_segment(jpeg, 2)
    if len(jpeg) > MAX_IMAGE_BYTES or not (jpeg.startswith(JFIF_START) and jpeg.startswith(COMMENT, at)):
        raise MessageError(f"it is not a JPEG with a caption, of up to {MAX_IMAGE_BYTES} bytes")
    return decode(jpeg[at + 4 : _end_of_segment(jpeg, at)], Caption, MAX_IMAGE_BYTES)


def _end_of_segment(jpeg: bytes, start: int) -> int:
    return start + 2 + int.from_bytes(jpeg[start + 2 : start + 4])
