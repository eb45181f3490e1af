"""Remembers that a camera was paused, so that a restart does not set it watching again."""

from contextlib import suppress
from pathlib import Path

from pidetect.errors import PidetectError
from pidetect.settings.atomic import write_atomically
from pidetect.settings.schema import Settings


def recall_pause(settings: Settings) -> bool:
    """Turning `remote.pause` off ends a pause, which nobody could end otherwise."""
    with suppress(OSError):
        if pause_marker(settings).exists():
            if settings.remote.pause:
                return True
            pause_marker(settings).unlink()
    return False


def remember_pause(settings: Settings, paused: bool) -> None:
    marker = pause_marker(settings)
    try:
        if paused:
            marker.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(marker, b"")
        elif marker.exists():
            marker.unlink()
    except OSError as error:
        raise PidetectError(f"{marker} cannot be changed: {error.strerror}") from error


def pause_marker(settings: Settings) -> Path:
    return settings.state_dir / f"paused-{settings.name}"
