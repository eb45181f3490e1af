"""Remembers that a camera was paused, so that a restart does not set it watching again."""

import os
from contextlib import suppress
from pathlib import Path

from pidetect.errors import PidetectError
from pidetect.settings.atomic import write_atomically
from pidetect.settings.places import state_file
from pidetect.settings.schema import Settings

BY_COMMAND = b"command"
"""The marker's content after `pidetect pause`. After a remote pause it is empty."""


def recall_pause(settings: Settings) -> bool:
    """Turning `remote.pause` off ends a remote pause."""
    marker = pause_marker(settings)
    if not os.path.exists(marker):
        return False
    try:
        if settings.remote.pause or marker.read_bytes() == BY_COMMAND:
            return True
    except OSError:
        return True
    with suppress(OSError):
        marker.unlink()
    return False


def remember_pause(settings: Settings, paused: bool, *, by_command: bool = False) -> None:
    marker = pause_marker(settings)
    try:
        if paused and (by_command or not marker.exists()):
            marker.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(marker, BY_COMMAND if by_command else b"")
        elif not paused and marker.exists():
            marker.unlink()
    except OSError as error:
        raise PidetectError(f"{marker} cannot be changed: {error.strerror}") from error


def pause_marker(settings: Settings) -> Path:
    return state_file(settings.state_dir, "paused-{}", settings.name)
