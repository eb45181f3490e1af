"""Changes the config file: checks the new text, writes it, and has the daemons that read it reload."""

import fcntl
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress

from pidetect.admin.client import DaemonClient, LocalDaemons, as_seen_by
from pidetect.errors import PidetectError, SettingsError
from pidetect.settings.atomic import write_atomically
from pidetect.settings.config_file import ConfigFile
from pidetect.settings.keys import BadSettingError, find_key, is_within, keys_of, overlap
from pidetect.settings.load import Sources, differences
from pidetect.settings.schema import Settings
from pidetect.settings.validate import checked, flattened

ZONES, HEIGHTS = "scene.zones", "scene.zone_heights"


class ConfigEditor:
    """One config file, and the daemons that read it."""

    def __init__(self, sources: Sources) -> None:
        local = LocalDaemons.find()
        self.path = sources.path
        self._daemons = local.reading(sources)
        self._unreachable = local.why_unreachable(sources)
        self._sources = [as_seen_by(daemon, sources) for daemon in self._daemons] or [
            as_seen_by(None, sources)
        ]
        if hint := local.other_config(sources):
            raise SettingsError(hint)

    def read(self) -> ConfigFile:
        """The file as it is now, which is empty if it does not exist yet."""
        return ConfigFile.read(self.path) if os.path.lexists(self.path) else ConfigFile(self.path, "")

    def check(self, file: ConfigFile) -> None:
        for sources in self._sources:
            sources.without_remote_changes(file)

    def check_writable(self) -> None:
        file = self.path.resolve()
        folder = next(folder for folder in file.parents if folder.exists())
        if not os.access(folder, os.W_OK) or (file.exists() and not os.access(file, os.W_OK)):
            remedy = "use sudo, join the group that owns it, or name a file of your own with --config"
            raise PidetectError(f"you may not replace {self.path}: {remedy}")

    def set(self, values: Mapping[str, object]) -> list[str]:
        """Sets dotted keys, or removes those given `None`. Says what each daemon made of it."""
        with self._locked():
            old = new = self.read()
            unknown = self._unknown_entries(values)
            values = self._remote_zones_limited_by(values) | _heights_of_removed_zones(values) | dict(values)
            for name, value in values.items():
                parts = _parts_to_remove(name, old) if value is None else _key_parts(name)
                new = new.with_value(parts, None if value is None else checked(Settings, name, value))
            try:
                self._write(old, new, values)
            except BadSettingError as error:
                if any(overlap(error.key, name) for name in values):  # the fault is in no line of the file
                    raise SettingsError(error.reason) from None
                raise
        return [*(f"There was no {name}." for name in unknown), *self._reload(values)]

    def replace(self, old: ConfigFile, new: ConfigFile) -> list[str]:
        """As `set`, for a whole new text."""
        with self._locked():
            if self.read() != old:
                raise PidetectError(f"{self.path} was changed by someone else in the meantime")
            keys = self._keys_changed(old, new)
            self._write(old, new, keys)
        return self._reload(keys)

    def _remote_zones_limited_by(self, values: Mapping[str, object]) -> dict[str, object]:
        """The file must be valid by itself, so a zone that was added remotely joins its heights there."""
        limited: list[str] = []
        for name, value in values.items():
            if value is not None and is_within(name, HEIGHTS):
                _, entry = find_key(Settings, name)
                limited += [entry] if entry else checked(Settings, name, value)
        try:
            in_force = self._sources[0].load().scene.zones if limited else {}
            in_file = self._sources[0].without_remote_changes(self.read()).scene.zones
        except SettingsError:
            return {}
        return {f"{ZONES}.{zone}": in_force[zone] for zone in limited if zone in in_force.keys() - in_file}

    def _unknown_entries(self, values: Mapping[str, object]) -> list[str]:
        """The zones or lines to be removed that do not exist, as after a slip in a name."""
        unknown = []
        for name in (name for name, value in values.items() if value is None):
            with suppress(SettingsError):
                key, entry = find_key(Settings, name)
                if entry is not None and entry not in key.value_in(self._sources[0].load()):
                    unknown.append(name)
        return unknown

    def _keys_changed(self, old: ConfigFile, new: ConfigFile) -> list[str]:
        after = self._sources[0].without_remote_changes(new)
        try:
            before = self._sources[0].without_remote_changes(old)
        except SettingsError:
            return []
        # A key that is newly written counts even if its value is the default.
        had = dict(flattened(Settings, old.tables()))
        added = [
            key
            for key, value in flattened(Settings, new.tables())
            if key not in had and not isinstance(value, dict)
        ]
        return [*differences(before, after), *added]

    def _write(self, old: ConfigFile, new: ConfigFile, keys: Collection[str]) -> None:
        self.check(new)
        _refuse_missing_files(self._sources[0].without_remote_changes(new), keys)
        try:
            write_atomically(self.path, new.text.encode())
        except OSError as error:
            raise PidetectError(
                f"{self.path} cannot be written, and is unchanged: {error.strerror}"
            ) from None
        for sources in self._sources:
            before = sources.without_remote_changes(new)
            with suppress(SettingsError):
                before = sources.without_remote_changes(old)
            sources.remote_changes(before).discard(keys)
            if os.path.isdir(before.state_dir):
                sources.record_run(before)  # for the daemon to find its state under a new name or state_dir

    def _reload(self, keys: Collection[str]) -> list[str]:
        outcomes = [_reloaded(daemon, keys) for daemon in self._daemons]
        if not outcomes and self._unreachable:
            outcomes = [f"The daemon was not told, as {self._unreachable}."]
        if any(key.startswith("coordinator.") for key in keys):
            outcomes.append("The coordinator reads its settings when it starts.")
        outcomes = outcomes or ["No running daemon reads this file; one will when it starts."]
        camera = self._sources[0].without_remote_changes(self.read()).camera
        if "camera.source" in keys and camera.is_recording and not os.path.lexists(camera.path):
            outcomes.append(f"But there is no file or folder {camera.source}.")
        return outcomes

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Lets one change run at a time. The lock is on the folder, since the file is replaced."""
        self.check_writable()
        folder = self.path.resolve().parent
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)


def _heights_of_removed_zones(values: Mapping[str, object]) -> dict[str, object]:
    removed = (name for name, value in values.items() if value is None and is_within(name, ZONES))
    return {HEIGHTS + name.removeprefix(ZONES): None for name in removed}


def _key_parts(name: str) -> list[str]:
    key, entry = find_key(Settings, name)
    return [*key.name.split("."), *([] if entry is None else [entry])]


def _parts_to_remove(name: str, file: ConfigFile) -> list[str]:
    """A whole section, or a mistyped key that is in the file, can be removed too."""
    try:
        return _key_parts(name)
    except BadSettingError:
        if name in file.keys_by_line().values() or any(is_within(key, name) for key in keys_of(Settings)):
            return name.split(".")
        raise


def _refuse_missing_files(settings: Settings, keys: Collection[str]) -> None:
    """Without its password or certificate, a daemon would not start again."""
    for name in keys:
        key = keys_of(Settings).get(name)
        if key and name.endswith("_file") and (path := key.value_in(settings)):
            with suppress(PermissionError):
                if not path.exists():
                    raise SettingsError(f"{name}: {path} does not exist")


def _reloaded(daemon: DaemonClient, keys: Collection[str]) -> str:
    try:
        reloaded = daemon.reload()
    except PidetectError as error:
        return f"{daemon.label} was not told, as {error}."
    if reloaded.error:
        raise SettingsError(f"{daemon.config} is saved, but {daemon.label} cannot use it: {reloaded.error}")
    if reloaded.pending:
        return f"{daemon.label} still has its old {', '.join(reloaded.pending)}: see its log."
    if pinned := [key for key in keys if any(overlap(key, fixed) for fixed in daemon.info.pinned)]:
        return f"{daemon.label} keeps its {', '.join(pinned)}, which --set fixes on its command line."
    return f"Applied to {daemon.label}."
