"""`pidetect record`."""

import signal
import sys
import threading
from pathlib import Path

import click

from pidetect.admin.client import find_daemon
from pidetect.admin.record import record
from pidetect.cli.main import printable
from pidetect.cli.options import with_sources
from pidetect.errors import PidetectError
from pidetect.settings.load import Sources

LONGEST_SECONDS = 86400
"""A day."""
STEPS_A_SECOND = 10
"""Of the progress bar."""


@click.command()
@with_sources
@click.argument("seconds", type=float)
@click.argument("file", type=click.Path(dir_okay=False, readable=False, path_type=Path))
def command(sources: Sources, seconds: float, file: Path) -> None:
    """Save the next SECONDS from the daemon's camera to FILE (.mp4 or .avi), for replay and tune.

    Ctrl-C ends it early, and keeps what there is.
    """
    if not 0 < seconds <= LONGEST_SECONDS:
        raise click.BadParameter(f"must be above 0 and at most {LONGEST_SECONDS}", param_hint="SECONDS")
    daemon = find_daemon(sources)
    interrupted = _on_interruption()
    with click.progressbar(
        length=round(seconds * STEPS_A_SECOND) or 1, label="Recording", file=sys.stderr
    ) as bar:

        def go_on(elapsed: float) -> bool:
            if interrupted.is_set():
                return False
            bar.update(round(elapsed * STEPS_A_SECOND) - bar.pos)
            return True

        clip = record(daemon, seconds, file, go_on)
    length = f"{clip.seconds:.1f} s"
    dropped = round(clip.seconds * clip.fps) - clip.frames
    note = f" ({dropped} more were dropped)" if dropped > 0 else ""
    click.echo(printable(f"Saved {file}: {length} at {clip.fps:.4g} fps, {clip.frames} frames{note}."))
    if clip.cut_short:
        raise PidetectError(f"the clip ends after {length}: {clip.cut_short}")


def _on_interruption() -> threading.Event:
    """Ctrl-C or a dropped SSH session ends the clip, which is then finished and given its name."""
    interrupted = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda *_: interrupted.set())
    return interrupted
