"""Where control sockets are. Each daemon has its own, named by its process id, so none displaces another."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pidetect.errors import PidetectError
from pidetect.settings import places

PATTERN = "control-*.sock"
OWNER_AND_GROUP = 0o660
OWNER_ONLY = 0o700


def listen(instance: str | None) -> tuple[socket.socket, Path]:
    """A listening socket in the first runtime folder that will take one, and its path."""
    causes = []
    for folder in places.own_runtime_dirs(instance):
        try:
            return _listen_in(folder)
        except OSError as error:
            causes.append(f"{folder}: {error.strerror}")
    raise PidetectError(f"cannot make a control socket ({'; '.join(causes)})")


def connect(path: Path, timeout: float) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(timeout)
    try:
        with _address_of(path) as address:
            connection.connect(address)
    except OSError:
        connection.close()
        raise
    return connection


def is_trusted(folder: Path) -> bool:
    """In a folder such as /tmp, anyone could have made ours first, to pose as a daemon or to spy on one."""
    is_shared = folder.parent.stat().st_mode & 0o002
    return not is_shared or folder.lstat().st_uid == os.getuid()


def _listen_in(folder: Path) -> tuple[socket.socket, Path]:
    folder.mkdir(OWNER_ONLY, exist_ok=True)
    if not is_trusted(folder):
        raise PermissionError(None, "it belongs to another user")
    _remove_stale(folder)
    # Process ids repeat across containers that share a folder.
    path = folder / PATTERN.replace("*", f"{os.getpid()}-{os.urandom(2).hex()}")
    draft = path.with_suffix(".new")
    listener = socket.socket(socket.AF_UNIX)
    try:
        with _address_of(draft) as address:
            listener.bind(address)
        draft.chmod(OWNER_AND_GROUP)
        listener.listen()
        # It takes its name only now, or another daemon could sweep it away as one that nobody listens on.
        draft.rename(path)
    except OSError:
        listener.close()
        raise
    return listener, path


def _remove_stale(folder: Path) -> None:
    """Removes what killed daemons left behind."""
    for path in folder.glob(PATTERN):
        with suppress(OSError):
            try:
                connect(path, timeout=0).close()
            except ConnectionRefusedError:
                path.unlink()


@contextmanager
def _address_of(path: Path) -> Iterator[str]:
    """A socket's address holds only 107 bytes, so go by way of its open folder."""
    folder = os.open(path.parent, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)
