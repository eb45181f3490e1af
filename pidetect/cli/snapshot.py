"""`pidetect snapshot`."""

import os
from pathlib import Path

import click
import cv2

from pidetect.admin.client import find_daemon
from pidetect.cli.main import printable
from pidetect.cli.options import with_sources
from pidetect.errors import PidetectError
from pidetect.node.control.packed import AnnotatedFrame
from pidetect.node.control.protocol import Command
from pidetect.overlay import draw_overlay
from pidetect.settings.atomic import write_atomically
from pidetect.settings.load import Sources

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp")
STDOUT = Path("-")


@click.command()
@with_sources
@click.argument("file", type=click.Path(dir_okay=False, readable=False, allow_dash=True, path_type=Path))
@click.option("--plain", is_flag=True, help="Leave out the overlay.")
def command(sources: Sources, file: Path, plain: bool) -> None:
    """Save the daemon's next frame to FILE, with keypoints, mask, boxes and zones drawn on it.

    FILE's suffix picks the format. With -, a JPEG goes to stdout:

    \b
      ssh porch pidetect snapshot - > porch.jpg
    """
    suffix = ".jpg" if file == STDOUT else file.suffix.lower()
    if suffix not in SUFFIXES:
        raise PidetectError(f"cannot write {file}: a picture's name must end in {', '.join(SUFFIXES)}")
    annotated = find_daemon(sources).ask(Command.ANNOTATED_FRAME, AnnotatedFrame)
    frame, observation = annotated.unpack()
    picture = frame.bgr() if plain else draw_overlay(frame, observation, annotated.scene)
    encoded = cv2.imencode(suffix, picture)[1].tobytes()
    if file == STDOUT:
        click.echo(encoded, nl=False)
    else:
        _save(file, encoded)
        click.echo(printable(f"Saved {file}: frame {frame.index}, {frame.width}x{frame.height}."))


def _save(file: Path, encoded: bytes) -> None:
    """A failure leaves the old picture, or no file."""
    is_new = not os.path.lexists(file)
    try:
        if is_new:
            file.touch()  # With the user's usual mode, which the replacement keeps.
        write_atomically(file, encoded)
    except OSError as error:
        if is_new and os.path.lexists(file):
            file.unlink()
        raise PidetectError(f"cannot write {file}: {error.strerror}") from None
