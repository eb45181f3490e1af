"""`pidetect pause`."""

import click

from pidetect.admin.client import find_daemon
from pidetect.cli.main import printable
from pidetect.cli.options import with_sources
from pidetect.settings.load import Sources


@click.command()
@with_sources
def command(sources: Sources) -> None:
    """Stop detecting and filming until `pidetect resume`. The pause lasts across restarts."""
    daemon = find_daemon(sources)
    daemon.pause(True)
    click.echo(printable(f"Paused {daemon.label}: it detects and films nothing until `pidetect resume`."))
