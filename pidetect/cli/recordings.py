"""What `replay`, `eval` and `tune` share."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import click

from pidetect.cli.main import printable
from pidetect.settings.load import COMMAND_LINE, Sources, changed
from pidetect.settings.schema import Settings

UPRIGHT = {"camera.rotate": 0, "camera.hflip": False, "camera.vflip": False}


def settings_for_recordings(sources: Sources, source: str | None = None) -> Settings:
    """The daemon's settings, less its camera's rotation and flips, which its clips already have."""
    settings, changes = sources.trace(sources.read_file())
    if source == settings.camera.source:
        return settings
    asked_for = {change.key for change in changes if change.origin == COMMAND_LINE}
    return changed(settings, {key: value for key, value in UPRIGHT.items() if key not in asked_for})


def comma_separated(values: Sequence[str]) -> list[str]:
    """The values of an option that may be repeated, or hold several with commas between."""
    return [part.strip() for value in values for part in value.split(",")]


@contextmanager
def progress(label: str, total: int | None) -> Iterator[Callable[[], None]]:
    """A bar on stderr, if that is a terminal, and the function that moves it on by one."""
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(label, total=total)
        yield lambda: bar.advance(task)


def print_table(heading: Sequence[str], groups: Sequence[Sequence[Sequence[str]]], names: int = 1) -> None:
    """Groups of rows, with a blank line between. The first `names` columns are text, and the rest figures."""
    cleaned = [
        [[printable(cell) for cell in row] for row in group] for group in ([heading], *groups) if group
    ]
    widths = [
        max(map(len, column)) for column in zip(*(row for group in cleaned for row in group), strict=True)
    ]

    def line(row: Sequence[str]) -> str:
        cells = enumerate(zip(row, widths, strict=True))
        return "  ".join(
            cell.ljust(width) if at < names else cell.rjust(width) for at, (cell, width) in cells
        )

    click.secho(line(cleaned[0][0]), bold=True)
    for group in cleaned[1:]:
        click.echo("".join(f"{line(row).rstrip()}\n" for row in group))
