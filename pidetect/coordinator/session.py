"""The name under which the broker holds events for this coordinator, and for no other."""

import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct, field

from pidetect.database import DiskFullError, StateError
from pidetect.settings.atomic import write_atomically

SESSION_FILE = "coordinator.json"
LOCK_FILE = "coordinator.lock"


class Session(Struct):
    # 23 letters and digits are what every broker has to accept.
    id: str = field(default_factory=lambda: f"pidetectC{os.urandom(7).hex()}")
    home: str = ""
    """The folder that it was last used from."""
    filters: set[str] = field(default_factory=set)
    """All that it has ever subscribed to, since the broker may remember any of them."""


@contextmanager
def sole_use_of(folder: Path) -> Iterator[None]:
    """Two coordinators in one folder would share a session, and evict each other for ever."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (folder / LOCK_FILE).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StateError(f"another coordinator uses {folder}: give each its own state_dir") from None
        yield


def resume_session(folder: Path, filters: list[str]) -> Session:
    """A folder that was moved keeps its session. A copy beside the original gets its own."""
    path = folder / SESSION_FILE
    home = str(folder.resolve())
    stored = _read(path)
    copied = stored.home not in ("", home) and os.access(Path(stored.home, SESSION_FILE), os.F_OK)
    before = Session() if copied else stored
    return Session(before.id, home, before.filters | set(filters))


def save_session(folder: Path, session: Session) -> None:
    path = folder / SESSION_FILE
    try:
        if session != _read(path):
            write_atomically(path, msgspec.json.encode(session, order="sorted"))
    except OSError as error:
        kind = DiskFullError if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else StateError
        raise kind(f"cannot write {path}: {error.strerror}") from None


def _read(path: Path) -> Session:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Session)
    except FileNotFoundError:
        return Session()
    except (msgspec.DecodeError, UnicodeError) as error:
        raise StateError(f"{path} is damaged ({error}): delete it to start a new session") from None
