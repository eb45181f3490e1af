"""What `doctor` examines, and what it says of each part."""

from dataclasses import dataclass
from enum import Enum

from pidetect.admin.client import DaemonClient, DaemonError
from pidetect.mqtt.messages import Status
from pidetect.settings.load import Sources
from pidetect.settings.schema import Settings


class Verdict(Enum):
    OK = "ok"
    SKIPPED = "skip"
    WARNING = "warn"
    FAILURE = "FAIL"


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    text: str
    """For a warning or a failure: the cause, then the remedy."""


def passed(text: str) -> Finding:
    return Finding(Verdict.OK, text)


def skipped(why: str) -> Finding:
    return Finding(Verdict.SKIPPED, why)


def warning(text: str) -> Finding:
    return Finding(Verdict.WARNING, text)


def failure(text: str) -> Finding:
    return Finding(Verdict.FAILURE, text)


@dataclass(frozen=True)
class CheckContext:
    sources: Sources
    settings: Settings
    is_service: bool
    """Whether these are the settings of an installed service, which runs as a user of its own."""
    daemon: DaemonClient | None = None
    status: Status | None = None
    unreachable: DaemonError | None = None
    """Why a daemon that may be running cannot be asked."""
    pending: tuple[str, ...] = ()
    """Keys that the daemon has yet to reload."""
    differing_keys: tuple[str, ...] = ()
    """Keys whose values in the daemon may not be those in `settings`."""

    def daemon_shares(self, section: str) -> bool:
        return self.daemon is not None and not any(
            key.startswith(f"{section}.") for key in self.differing_keys
        )
