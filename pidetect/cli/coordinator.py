"""`pidetect coordinator`."""

import logging

import click

from pidetect.cli.extras import needing_extra
from pidetect.cli.options import with_sources
from pidetect.settings.load import Sources


@click.command("coordinator")
@with_sources
def command(sources: Sources) -> None:
    """Follow every camera on the broker, keep their events, and serve the web page and its API."""
    settings = sources.load()
    with needing_extra("coordinator"):
        from pidetect.coordinator.server import serve

    logging.getLogger("pidetect").setLevel(logging.INFO)
    serve(settings, lambda address: click.echo(f"The page is at {address}"))
