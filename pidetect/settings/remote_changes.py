"""Changes made over MQTT. They last in the state folder, and lie over the config file.

Ignored areas fail closed: if the stored ones cannot be known, the whole picture is ignored.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from zlib import crc32

import msgspec

from pidetect.errors import PidetectError
from pidetect.settings.atomic import write_atomically
from pidetect.settings.keys import BadSettingError, find_key, is_within, overlap
from pidetect.settings.places import state_file
from pidetect.settings.schema import Settings
from pidetect.settings.validate import changed

SECTIONS = ("detector", "scene")
"""All that can be changed remotely. Neither holds a path, the source or the broker."""
MAX_REMOVALS = 1000
"""Removed zones and lines that are remembered, in case the config file still has them."""
IGNORE = "scene.ignore"
WHOLE_PICTURE = (((0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0)),)


class _Stored(msgspec.Struct):
    v: Literal[1]
    changes: dict[str, Any]
    ignore_crc: int | None = None
    """Shows a damaged digit, which would still be a valid polygon. Version 0.1 wrote none."""


def is_changeable(key: str) -> bool:
    return key.partition(".")[0] in SECTIONS


def path_for(camera: Settings) -> Path:
    return state_file(camera.state_dir, "remote-changes-{}.json", camera.name)


@dataclass(frozen=True)
class RemoteChanges:
    path: Path
    must_exist: bool = False

    def read(self) -> dict[str, object]:
        """Dotted keys and their values. Ignored areas that are lost have the reason, as text, for a value."""
        try:
            stored = msgspec.json.decode(self.path.read_bytes(), type=_Stored)
        except (FileNotFoundError, NotADirectoryError):
            return {IGNORE: "it is missing"} if self.must_exist else {}
        except OSError as error:
            return {IGNORE: f"it cannot be read: {error.strerror}"}
        except (ValueError, RecursionError):
            return {IGNORE: "it is damaged"}
        known = {key: value for key, value in stored.changes.items() if _is_setting(key)}
        if len(known) < len(stored.changes) or stored.ignore_crc not in (None, _ignore_crc(known)):
            known[IGNORE] = "it is damaged"
        return {key: value for key, value in known.items() if is_changeable(key)}

    def usable(self, settings: Settings, pinned: Collection[str]) -> tuple[dict[str, object], str | None]:
        """The changes that fit these settings, and a problem with its remedy if any is left out."""
        stored = self.read()
        changes = {key: stored[key] for key in stored if not any(is_within(key, each) for each in pinned)}
        problem = None
        while True:
            try:
                changed(settings, changes)
            except BadSettingError as error:
                if error.key == IGNORE:
                    problem = self._lost(changes[IGNORE])
                    changes[IGNORE] = WHOLE_PICTURE
                    continue
                blamed = [key for key in changes if overlap(key, error.key)] or [*changes.keys() - {IGNORE}]
                changes = {key: value for key, value in changes.items() if key not in blamed}
                remedy = f"drop it with `pidetect config unset {min(blamed)}`"
                problem = problem or f"a remote change does not apply ({error}): {remedy}"
            else:
                return changes, problem

    def add(self, changes: Mapping[str, object]) -> None:
        merged = self.read() | dict(changes)
        # Removals go first, so that a full table has room for its new entries when they are read back.
        removals = [key for key, value in merged.items() if value is None][-MAX_REMOVALS:]
        values = {key: value for key, value in merged.items() if value is not None}
        self._write(dict.fromkeys(removals) | values)

    def discard(self, keys: Collection[str]) -> None:
        """Lets the config file decide these keys again."""
        stored = self.read()
        kept = {name: stored[name] for name in stored if not any(is_within(name, key) for key in keys)}
        if kept != stored:
            self._write(kept)

    def _lost(self, stored: object) -> str:
        reason = stored if isinstance(stored, str) else "it is damaged"
        return (
            f"nothing is detected, because the ignored areas in {self.path} are unknown ({reason}): "
            f"set them again with `pidetect config set {IGNORE} POLYGONS`, where [] means none"
        )

    def _write(self, changes: dict[str, object]) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self.path, msgspec.json.encode(_Stored(1, changes, _ignore_crc(changes))))
        except OSError as error:
            message = f"the remote changes in {self.path} cannot be written: {error.strerror}"
            raise PidetectError(message) from None


def _ignore_crc(changes: Mapping[str, object]) -> int:
    return crc32(msgspec.json.encode(changes.get(IGNORE)))


def _is_setting(name: str) -> bool:
    try:
        find_key(Settings, name)
    except BadSettingError:
        return False
    return True
