"""Where a camera's state was when it last ran, which a new `name` or `state_dir` would otherwise hide."""

import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Self

import msgspec
from msgspec import Struct, structs

from pidetect.settings.atomic import write_atomically
from pidetect.settings.schema import Settings
from pidetect.settings.section import Name


class Location(Struct, frozen=True):
    """State is stored by name, since cameras that one user starts by hand share a state folder."""

    name: Name
    state_dir: bytes

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.name, os.fsencode(settings.state_dir.absolute()))

    @property
    def folder(self) -> Path:
        return Path(os.fsdecode(self.state_dir))

    def is_same_as(self, other: "Location") -> bool:
        with suppress(OSError):  # a link or a mount may give one folder two paths
            return self.name == other.name and self.folder.samefile(other.folder)
        return self == other

    def applied_to(self, settings: Settings) -> Settings:
        return structs.replace(settings, name=self.name, state_dir=self.folder)


class LastRun(Struct, frozen=True):
    location: Location
    outboxes_left: tuple[Location, ...] = ()
    """Earlier locations whose events could not be moved yet."""
    clips_left: tuple[Location, ...] = ()
    """Earlier locations that still had clips when the run began."""


@dataclass(frozen=True)
class LastRunFile:
    """It is kept in the state folder, and in the default one, where a new `state_dir` does not hide it."""

    settings: Settings
    config: Path
    default_state_dir: Path
    pinned: Collection[str]
    """The keys in `--set`. A name or folder there tells apart cameras that share a config file."""

    def read(self) -> LastRun:
        """For a camera that has never run, its present location."""
        here = Location.of(self.settings)
        for path in self._paths():
            with suppress(OSError, ValueError):
                found = msgspec.json.decode(path.read_bytes(), type=LastRun)
                state_dir = here.state_dir if "state_dir" in self.pinned else found.location.state_dir
                return structs.replace(found, location=Location(found.location.name, state_dir))
        for folder in reversed(self._folders()):
            with suppress(OSError, ValueError):  # version 0.1 stored only the name, where the camera ran
                name = msgspec.convert((folder / f"last-name-{self._camera_id()}").read_text(), Name)
                return LastRun(Location(name, os.fsencode(folder.absolute())))
        return LastRun(here)

    def write(self, last_run: LastRun) -> None:
        for path in self._paths():
            _update(path, msgspec.json.encode(last_run))

    @property
    def had_remote_ignore(self) -> bool:
        """Whether its remote changes held ignored areas, in whatever folder. Their file must then exist."""
        return os.path.exists(self._ignore_marker())

    def note_remote_ignore(self, has_ignore: bool) -> None:
        if has_ignore:
            _update(self._ignore_marker(), b"")
        else:
            with suppress(OSError):
                self._ignore_marker().unlink()

    def _ignore_marker(self) -> Path:
        return self.default_state_dir / f"has-ignored-areas-{self._camera_id()}"

    def _paths(self) -> list[Path]:
        return [folder / f"last-run-{self._camera_id()}.json" for folder in self._folders()]

    def _folders(self) -> list[Path]:
        return [*([] if "state_dir" in self.pinned else [self.default_state_dir]), self.settings.state_dir]

    def _camera_id(self) -> str:
        name = f"/{self.settings.name}" if "name" in self.pinned else ""
        return sha256(os.fsencode(self.config.absolute()) + name.encode()).hexdigest()[:16]


def _update(path: Path, data: bytes) -> None:
    with suppress(OSError):  # the outbox reports a state folder that cannot be written
        if not path.exists() or path.read_bytes() != data:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, data)
