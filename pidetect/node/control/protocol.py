"""What passes over the control socket: one command, then its answers, each a length and MessagePack."""

import socket
from enum import StrEnum, auto
from typing import TypeVar

import msgspec
from msgspec import Struct

from pidetect.errors import MessageError

LENGTH_BYTES = 4
"""The big-endian length before each message."""
MAX_COMMAND_BYTES = 256
"""A command is one word."""
MAX_ANSWER_BYTES = 1 << 28
"""Room for a colour frame of the largest size, with its mask and keypoints."""

Value = TypeVar("Value")


class Command(StrEnum):
    INFO = auto()
    STATUS = auto()
    RELOAD = auto()
    PAUSE = auto()
    RESUME = auto()
    PENDING = auto()
    """What a reload would change."""
    ANNOTATED_FRAME = auto()
    """The next frame, and what was seen in it."""
    FRAMES = auto()
    """Every frame, until the client hangs up."""


class DaemonInfo(Struct, frozen=True):
    """Tells one daemon from another."""

    pid: int
    instance: str | None
    config: bytes
    name: str
    state_dir: bytes
    default_state_dir: bytes
    pinned: tuple[str, ...]
    """The keys that `--set` fixes on its command line."""


class ReloadResult(Struct, frozen=True):
    error: str | None = None
    pending: tuple[str, ...] = ()
    """Keys whose new values are not in force."""


class Refusal(Struct, frozen=True):
    reason: str


def send(connection: socket.socket, value: object) -> None:
    """A `Refusal` may stand in for any answer."""
    body = msgspec.msgpack.encode((value.reason, None) if isinstance(value, Refusal) else (None, value))
    connection.sendall(len(body).to_bytes(LENGTH_BYTES))
    connection.sendall(body)


def receive(connection: socket.socket, kind: type[Value], max_bytes: int = MAX_ANSWER_BYTES) -> Value:
    length = int.from_bytes(_read(connection, LENGTH_BYTES))
    if length > max_bytes:
        raise MessageError(f"a message of {length} bytes is too long")
    try:
        refusal, body = msgspec.msgpack.decode(_read(connection, length), type=tuple[str | None, msgspec.Raw])
        if refusal is None:
            return msgspec.msgpack.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise MessageError(f"the other end may be another version of pidetect: {error}") from None
    raise MessageError(refusal)


def _read(connection: socket.socket, length: int) -> bytearray:
    data = bytearray(length)
    rest = memoryview(data)
    while rest:
        if not (count := connection.recv_into(rest)):
            raise ConnectionResetError
        rest = rest[count:]
    return data
