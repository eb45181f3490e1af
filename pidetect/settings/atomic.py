"""Replaces a file so that a power cut leaves either the old one or the new one."""

import os
import stat
from contextlib import suppress
from pathlib import Path

NEW_FILE_MODE = 0o660


def write_atomically(path: Path, data: bytes) -> None:
    """Keeps the file's mode and group, a symbolic link to it, and its owner where the caller may."""
    path = path.resolve()
    draft = path.with_name(f".pidetect-{os.urandom(4).hex()}")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, NEW_FILE_MODE)) as file:
            _copy_rights(path, file.fileno())
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        with suppress(OSError):
            draft.unlink()
        raise
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def _copy_rights(path: Path, descriptor: int) -> None:
    try:
        old = path.stat()
    except FileNotFoundError:
        return
    os.fchown(descriptor, -1, old.st_gid)
    with suppress(PermissionError):  # only root may give a file away
        os.fchown(descriptor, old.st_uid, -1)
    os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
