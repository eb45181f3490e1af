"""Changes made over MQTT. They last in the state folder, and lie over the config file."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec

from pidetect.errors import PidetectError
from pidetect.settings.atomic import write_atomically
from pidetect.settings.keys import is_within
from pidetect.settings.schema import Settings

log = logging.getLogger(__name__)

SECTIONS = ("detector", "scene")
"""All that can be changed from afar. Neither holds a path, the source or the broker."""
MAX_REMOVALS = 1000


class _Stored(msgspec.Struct):
    v: Literal[1]
    changes: dict[str, Any]


def is_changeable(key: str) -> bool:
    return key.partition(".")[0] in SECTIONS


def path_for(camera: Settings) -> Path:
    """By name, since cameras that one user starts by hand share a state folder."""
    return camera.state_dir / f"remote-changes-{camera.name}.json"


def read(camera: Settings) -> dict[str, object]:
    """Dotted keys and their values. A damaged file must not keep a camera from starting."""
    try:
        changes = msgspec.json.decode(path_for(camera).read_bytes(), type=_Stored).changes
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
        log.warning("Ignoring the remote changes in %s: %s", path_for(camera), error)
        return {}
    return {key: value for key, value in changes.items() if is_changeable(key)}


def add(camera: Settings, changes: Mapping[str, object]) -> None:
    merged = read(camera) | dict(changes)
    # Removals go first, so that a full table has room for its new entries when they are read back.
    removals = [key for key, value in merged.items() if value is None][-MAX_REMOVALS:]
    values = {key: value for key, value in merged.items() if value is not None}
    _write(camera, dict.fromkeys(removals) | values)


def yield_to_file(old: Settings, new: Settings, keys: Iterable[str]) -> None:
    """Lets an edited config file decide these keys again. The rest follow a camera that was renamed."""
    stored = kept = read(old)
    for key in keys:
        kept = {name: value for name, value in kept.items() if not is_within(name, key)}
    is_moving = path_for(new) != path_for(old)
    if kept != stored or (kept and is_moving):
        _write(new, kept)
        if is_moving:
            path_for(old).unlink()


def _write(camera: Settings, changes: dict[str, object]) -> None:
    path = path_for(camera)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, msgspec.json.encode(_Stored(1, changes)))
    except OSError as error:
        raise PidetectError(f"the remote changes in {path} cannot be written: {error.strerror}") from None
