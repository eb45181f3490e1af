"""`pidetect forget`."""

import click

from pidetect.cli.main import printable
from pidetect.cli.options import with_sources
from pidetect.coordinator.forget import forget
from pidetect.mqtt.topics import ONLINE, Topics
from pidetect.settings.load import Sources
from pidetect.settings.validate import changed


@click.command("forget")
@click.argument("name")
@with_sources
def command(sources: Sources, name: str) -> None:
    """Clear what the broker retains of the retired camera NAME.

    It leaves the coordinator's page and Home Assistant. Its events stay in the history.
    """
    # As a camera's name it is checked, so a wildcard cannot clear the whole fleet.
    settings = changed(sources.load(), {"name": name})
    cleared = forget(settings.mqtt, name)
    topics = Topics(settings.mqtt.prefix, name)
    for topic in sorted(cleared):
        click.echo(printable(f"Cleared {topic}"))
    if not cleared:
        click.echo(printable(f"The broker shows nothing retained under {topics.root}/"))
    if cleared.get(topics.availability) == ONLINE:
        click.echo(printable(f"{name} was online, and will come back unless it is stopped."), err=True)
