"""`pidetect resume`."""

import click

from pidetect.admin.client import find_daemon
from pidetect.cli.main import printable
from pidetect.cli.options import with_sources
from pidetect.settings.load import Sources


@click.command()
@with_sources
def command(sources: Sources) -> None:
    """End a pause, whoever began it. The background is learned afresh."""
    daemon = find_daemon(sources)
    daemon.pause(False)
    click.echo(printable(f"{daemon.label} is watching."))
