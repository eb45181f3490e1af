"""The commands' end of the control socket: finds running daemons and asks them things."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from pidetect.errors import PidetectError
from pidetect.mqtt.messages import Status
from pidetect.node.control import sockets
from pidetect.node.control.protocol import Command, DaemonInfo, ReloadResult, receive, send
from pidetect.settings import places
from pidetect.settings.load import Sources

IDENTIFY_SECONDS = 5.0
"""A daemon answers at once unless it is suspended. This allows for a loaded board."""
ANSWER_SECONDS = 30.0
"""Longer than any of the daemon's own waits, whose refusals say more than a time-out here."""
JOIN_GROUP = f"run `sudo usermod -aG {places.SERVICE_GROUP} $USER` and log in again"

Answer = TypeVar("Answer")


class DaemonError(PidetectError):
    """No daemon runs, or it cannot be reached."""


@dataclass(frozen=True)
class DaemonClient:
    """A running daemon."""

    socket: Path
    info: DaemonInfo

    @property
    def label(self) -> str:
        return f"{self.info.name} (process {self.info.pid})"

    @property
    def config(self) -> Path:
        return Path(os.fsdecode(self.info.config))

    @property
    def state_dir(self) -> Path:
        return Path(os.fsdecode(self.info.state_dir))

    @property
    def is_service(self) -> bool:
        return self.socket.parent == places.service_runtime_dir(self.info.instance)

    @property
    def how_to_reload(self) -> str:
        unit = places.service_unit(self.info.instance)
        return f"sudo systemctl reload {unit}" if self.is_service else f"kill -HUP {self.info.pid}"

    def status(self) -> Status:
        return self.ask(Command.STATUS, Status)

    def reload(self) -> ReloadResult:
        return self.ask(Command.RELOAD, ReloadResult)

    def pause(self, paused: bool) -> Status:
        return self.ask(Command.PAUSE if paused else Command.RESUME, Status)

    def ask(self, command: Command, kind: type[Answer]) -> Answer:
        return next(self.stream(command, kind))

    def stream(self, command: Command, kind: type[Answer]) -> Iterator[Answer]:
        with _explained(self.socket), sockets.connect(self.socket, ANSWER_SECONDS) as connection:
            send(connection, command)
            while True:
                yield receive(connection, kind)


@dataclass(frozen=True)
class LocalDaemons:
    """The daemons within this user's reach."""

    daemons: list[DaemonClient]
    errors: dict[Path, DaemonError]
    """For each runtime folder that could not be searched, the reason."""

    @classmethod
    def find(cls) -> "LocalDaemons":
        local = cls([], {})
        for folder in places.all_runtime_dirs():
            try:
                local._search(folder)
            except DaemonError as error:
                local.errors[folder] = error
        return local

    def why_unreachable(self, sources: Sources) -> DaemonError | None:
        """The error that kept us from a daemon that these options could mean."""
        instance = sources.instance or places.instance_of(sources.path)
        folders = places.own_runtime_dirs(instance)
        if places.is_service_config(sources.path):
            folders.append(places.service_runtime_dir(instance))
        return next((self.errors[folder] for folder in folders if folder in self.errors), None)

    def reading(self, sources: Sources) -> list[DaemonClient]:
        """The daemons that read the same config file."""
        path = Path(os.path.realpath(sources.path))
        return [daemon for daemon in self.daemons if daemon.config == path]

    def reader(self, sources: Sources) -> DaemonClient | None:
        """The daemon whose settings these are, if it is running."""
        return next((each for each in self.matching(sources) if each in self.reading(sources)), None)

    def other_config(self, sources: Sources) -> str | None:
        """A hint, if the default config file is absent and the daemon that is meant reads another."""
        if sources.config or os.path.lexists(sources.path) or self.reader(sources):
            return None
        hints = (
            f"{each.label} reads {each.config}: name that file with --config"
            for each in self.matching(sources)
        )
        return next(hints, None)

    def matching(self, sources: Sources) -> list[DaemonClient]:
        """The daemons that fit `--config`, `--instance`, and `name` and `state_dir` in `--set`."""
        found = self.reading(sources) if sources.config else self.daemons
        if sources.instance or not (sources.config or "name" in sources.pinned):
            found = [daemon for daemon in found if daemon.info.instance == sources.instance]
        given = sources.overridden
        if "name" in given:
            found = [daemon for daemon in found if daemon.info.name == given["name"]]
        if "state_dir" in given:
            state_dir = Path(str(given["state_dir"])).expanduser().absolute()
            found = [daemon for daemon in found if daemon.state_dir == state_dir]
        return [daemon for daemon in found if daemon.is_service] or found

    def _search(self, folder: Path) -> None:
        with _explained(folder):
            # Unlike glob, iterdir raises for a folder that we may not read.
            paths = sorted(folder.iterdir()) if sockets.is_trusted(folder) else []
        for path in paths:
            if path.match(sockets.PATTERN):
                try:
                    self._identify(path)
                except DaemonError as error:
                    self.errors[folder] = error

    def _identify(self, path: Path) -> None:
        with _explained(path):
            try:
                with sockets.connect(path, IDENTIFY_SECONDS) as connection:
                    send(connection, Command.INFO)
                    self.daemons.append(DaemonClient(path, receive(connection, DaemonInfo)))
            except (ConnectionError, FileNotFoundError):
                pass  # left by a daemon that has gone


def find_daemon(sources: Sources) -> DaemonClient:
    """The one daemon that a command's options mean."""
    local = LocalDaemons.find()
    found = local.matching(sources)
    if len(found) == 1:
        return found[0]
    if found:
        labels = ", ".join(daemon.label for daemon in found)
        raise DaemonError(f"several daemons are running: {labels}; pick one with --set name=NAME or --config")
    if unreachable := local.why_unreachable(sources):
        raise unreachable
    if local.daemons:
        labels = ", ".join(daemon.label for daemon in local.daemons)
        raise DaemonError(f"that daemon is not running; pick from {labels} with --set name=NAME")
    unit = places.service_unit(sources.instance)
    raise DaemonError(
        f"the daemon is not running: start it with `sudo systemctl start {unit}` or `pidetect run`"
    )


def as_seen_by(daemon: DaemonClient | None, sources: Sources) -> Sources:
    """The sources with the name and state folder of the daemon that reads them, whoever is asking."""
    if daemon is None:
        instance = sources.instance or places.instance_of(sources.path)
        state_dir = places.service_state_dir(instance) if places.is_installed(sources.path) else None
        return replace(sources, instance=instance, state_dir=state_dir)
    own = {"name": daemon.info.name, "state_dir": daemon.state_dir}
    pinned = tuple(f"{key}={value}" for key, value in own.items() if key in daemon.info.pinned)
    return replace(
        sources,
        overrides=pinned + sources.overrides,
        instance=daemon.info.instance,
        state_dir=Path(os.fsdecode(daemon.info.default_state_dir)),
    )


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise DaemonError(f"you may not use {path}: {JOIN_GROUP}") from None
    except (TimeoutError, BlockingIOError):
        raise DaemonError(f"the daemon at {path} does not answer: it may be suspended or hung") from None
    except OSError:
        raise DaemonError("the daemon has stopped") from None
