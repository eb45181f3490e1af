"""Replaces a file so that a power cut leaves either the old one or the new one."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

NEW_FILE_MODE = 0o660
"""Owner and group only, since a config file may hold a password."""


def write_atomically(path: Path, data: bytes) -> None:
    """Keeps the file's owner, group and mode, and a symbolic link to it.

    Whoever may write to the folder but not to the file becomes its owner.
    """
    path = path.resolve()
    with _temporary_name(path) as draft, _temporary_name(path) as original:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, NEW_FILE_MODE)) as file:
            has_its_owner = _copy_permissions(path, file.fileno())
            _write(file, data)
        if has_its_owner or not os.access(path, os.W_OK, effective_ids=True):
            _rename(draft, path)
            return
        # Only root may give a file away. So the draft stands in while the original is rewritten.
        original.hardlink_to(path)
        with original.open("r+b") as file:
            _rename(draft, path)
            _write(file, data)
        _rename(original, path)


@contextmanager
def _temporary_name(beside: Path) -> Iterator[Path]:
    path = beside.with_name(f".pidetect-{os.urandom(4).hex()}")
    try:
        yield path
    finally:
        with suppress(OSError):
            path.unlink()


def _copy_permissions(path: Path, descriptor: int) -> bool:
    """False if the owner could not be copied."""
    try:
        old = path.stat()
    except FileNotFoundError:
        return True
    os.fchown(descriptor, -1, old.st_gid)
    os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
    with suppress(PermissionError):
        os.fchown(descriptor, old.st_uid, -1)
    return os.fstat(descriptor).st_uid == old.st_uid


def _write(file: BinaryIO, data: bytes) -> None:
    file.write(data)
    file.truncate()
    os.fsync(file.fileno())


def _rename(source: Path, target: Path) -> None:
    source.replace(target)
    folder = os.open(target.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
