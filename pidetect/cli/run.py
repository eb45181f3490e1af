"""`pidetect run`."""

import click

from pidetect.cli.options import with_sources
from pidetect.settings.load import Sources


@click.command("run")
@with_sources
def command(sources: Sources) -> None:
    """Detect foreground and publish it over MQTT, until SIGTERM or a recording's end.

    SIGHUP reloads the settings.
    """
    from pidetect.node.process import Process

    Process(sources).run()
