"""`pidetect demo`."""

import asyncio

import click

from pidetect.cli.extras import needing_extra
from pidetect.cli.options import with_sources
from pidetect.settings.load import Sources


@click.command("demo")
@with_sources
def command(sources: Sources) -> None:
    """Run three mock cameras, a broker and the coordinator, all on loopback, until Ctrl-C.

    Nothing is kept. A port that is in use is swapped for a free one.
    """
    with needing_extra("demo"):
        from pidetect.demo.show import run_demo

    asyncio.run(run_demo(sources))
