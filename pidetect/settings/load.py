"""Lays the settings' sources over one another: defaults, the file, remote changes, then `--set`."""

import logging
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pidetect.errors import SettingsError
from pidetect.settings import places
from pidetect.settings.config_file import ConfigFile
from pidetect.settings.keys import BadSettingError, find_key, is_within, keys_of, overlap, quoted
from pidetect.settings.last_run import LastRunFile
from pidetect.settings.remote_changes import IGNORE, WHOLE_PICTURE, RemoteChanges, is_changeable, path_for
from pidetect.settings.schema import Settings, default_name
from pidetect.settings.validate import changed, changed_in_turn, flattened, parse_value

__all__ = ["Change", "Sources", "changed", "differences", "unquoted"]

log = logging.getLogger(__name__)

DEFAULT, FILE, REMOTE, COMMAND_LINE = "default", "file", "remote", "--set"


class Change(NamedTuple):
    key: str
    value: object
    origin: str


@dataclass(frozen=True)
class Sources:
    """Where settings come from. Each `load` reads them afresh."""

    config: Path | None = None
    overrides: tuple[str, ...] = ()
    instance: str | None = None
    state_dir: Path | None = None
    """Stands in for the default state folder, to see the settings as another user's daemon does."""

    @property
    def path(self) -> Path:
        """The config file. Unless it was named, it need not exist."""
        return self.config or places.service_config(self.instance)

    @property
    def default_state_dir(self) -> Path:
        return self.state_dir or places.default_state_dir(self.instance)

    @property
    def overridden(self) -> dict[str, object]:
        """The keys and values of `--set`, not yet checked."""
        return {change.key: change.value for change in map(_override, self.overrides)}

    @property
    def pinned(self) -> tuple[str, ...]:
        return tuple(self.overridden)

    def read_file(self) -> ConfigFile:
        try:
            self.path.lstat()
        except FileNotFoundError:
            if self.config is None:
                return ConfigFile(self.path, "")
        except OSError:
            pass  # reading it names the cause
        return ConfigFile.read(self.path)

    def load(self) -> Settings:
        return self.trace(self.read_file())[0]

    def trace(self, file: ConfigFile) -> tuple[Settings, list[Change]]:
        """The settings if the config file were this one, and the changes that made them, in order."""
        below, above = self._own_changes(file)
        settings = self._apply(file, below + above)
        usable, problem = self.remote_changes(settings).usable(settings, self.pinned)
        if problem:
            log.warning("%s", problem)
        remote = [Change(*change, REMOTE) for change in usable.items()]
        return changed(settings, usable), below + remote + above

    def without_remote_changes(self, file: ConfigFile) -> Settings:
        below, above = self._own_changes(file)
        return self._apply(file, below + above)

    def change_remotely(self, settings: Settings, changes: Mapping[str, object]) -> Settings:
        """Checks changes to the settings in force, stores them, and returns the new settings."""
        pairs = list(flattened(Settings, changes))
        for name, _ in pairs:
            find_key(Settings, name)
            if not is_changeable(name):
                raise SettingsError(f"{name} cannot be changed remotely")
        wanted = changed_in_turn(settings, pairs)
        different = differences(settings, wanted)
        for name in different:
            if any(is_within(name, key) for key in self.pinned):
                raise SettingsError(f"{name} is fixed by --set on the daemon's command line")
        stored = self.remote_changes(settings)
        if isinstance(stored.read().get(IGNORE), str) and wanted.scene.ignore != WHOLE_PICTURE:
            different[IGNORE] = wanted.scene.ignore  # the file was damaged after it was loaded
        stored.add(different)
        self.record_run(settings)
        return wanted

    def remote_changes(self, settings: Settings) -> RemoteChanges:
        path = path_for(self.locate(settings, path_for))
        return RemoteChanges(path, must_exist=self.last_run_file(settings).had_remote_ignore)

    def remote_problem(self, settings: Settings) -> str | None:
        """Why stored remote changes do not all apply, and the remedy."""
        return self.remote_changes(settings).usable(settings, self.pinned)[1]

    def locate(self, settings: Settings, state_file: Callable[[Settings], Path]) -> Settings:
        """The settings with the last run's name and state folder, while this file has yet to leave them."""
        before = self.last_run_file(settings).read().location.applied_to(settings)
        return before if os.path.exists(state_file(before)) else settings

    def last_run_file(self, settings: Settings) -> LastRunFile:
        return LastRunFile(settings, self.path, self.default_state_dir, self.pinned)

    def record_run(self, settings: Settings) -> None:
        """Notes where the state is, unless that is known, and whether it holds ignored areas."""
        file = self.last_run_file(settings)
        file.write(file.read())
        file.note_remote_ignore(IGNORE in self.remote_changes(settings).read())

    def _own_changes(self, file: ConfigFile) -> tuple[list[Change], list[Change]]:
        """The file's, and the command line's."""
        in_file = [Change(key, value, FILE) for key, value in flattened(Settings, file.tables())]
        return in_file, [_override(text) for text in self.overrides]

    def _apply(self, file: ConfigFile, changes: list[Change]) -> Settings:
        defaults = Settings(name=default_name(self.instance), state_dir=self.default_state_dir)
        try:
            return changed_in_turn(defaults, [(key, value) for key, value, _ in changes])
        except BadSettingError as error:
            origin = origin_of(error.key, changes)
            place = file.place_of(error.key) if origin == FILE else origin
            raise BadSettingError(error.key, error.reason, None if origin == DEFAULT else place) from None


def origin_of(key: str, changes: list[Change]) -> str:
    related = (change.origin for change in reversed(changes) if overlap(change.key, key))
    return next(related, DEFAULT)


def _override(text: str) -> Change:
    name, equals, value = text.partition("=")
    name = name.strip()
    if not equals:
        first_word = re.split(r"[^\w.]", name)[0]  # the rest could be a password
        raise SettingsError(f"--set takes KEY=VALUE, and there is no = after {quoted(first_word)}")
    return Change(name, unquoted(value.strip()), COMMAND_LINE)


def unquoted(text: str) -> object:
    """Typed text needs no quotes, but may have them. Validation reads it as its key requires."""
    value = parse_value(text)
    is_quoted = isinstance(value, str) and text[:1] == text[-1:]
    return value if is_quoted else text


def differences(old: Settings, new: Settings) -> dict[str, object]:
    """The changes that turn `old` into `new`. Tables differ entry by entry, removals first."""
    return dict(_differences(old, new))


def _differences(old: Settings, new: Settings) -> Iterator[tuple[str, object]]:
    for key in keys_of(Settings).values():
        before, after = key.value_in(old), key.value_in(new)
        if key.is_table:
            yield from ((f"{key.name}.{entry}", None) for entry in before if entry not in after)
            yield from (
                (f"{key.name}.{entry}", item) for entry, item in after.items() if before.get(entry) != item
            )
        elif before != after:
            yield key.name, after
