"""`pidetect run`."""

import os

import click

from pidetect.cli.options import with_sources
from pidetect.settings.load import Sources


@click.command("run")
@with_sources
def command(sources: Sources) -> None:
    """Detect foreground and publish it over MQTT, until SIGTERM or a recording's end.

    SIGHUP reloads the settings.
    """
    # The daemon does no linear algebra, and OpenBLAS's threads would spin when NumPy is imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from pidetect.node.process import Process

    Process(sources).run()
