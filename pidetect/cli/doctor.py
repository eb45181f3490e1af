"""`pidetect doctor`."""

import os
from collections import Counter

import click

from pidetect.admin.doctor.checks import run_checks
from pidetect.admin.doctor.finding import Verdict
from pidetect.cli.main import printable
from pidetect.cli.options import with_sources
from pidetect.errors import SettingsError
from pidetect.settings.load import Sources

COLOURS = {Verdict.OK: "green", Verdict.WARNING: "yellow", Verdict.FAILURE: "red"}


@click.command()
@with_sources
def command(sources: Sources) -> None:
    """Check the config, permissions, state folder, camera, broker, daemon, unit and board.

    Each failure comes with its remedy. Exits with 1 if any check fails, or 78 if the config is wrong.
    """
    verdicts: Counter[Verdict] = Counter()
    try:
        for part, finding in run_checks(sources):
            verdicts[finding.verdict] += 1
            badge = click.style(f"{finding.verdict.value:4}", fg=COLOURS.get(finding.verdict), bold=True)
            click.echo(f"{badge}  {part:11}  {printable(finding.text)}")
    except SettingsError:
        click.echo("\nThe other checks need a valid config.")
        raise SystemExit(os.EX_CONFIG) from None
    if verdicts[Verdict.FAILURE]:
        click.echo(f"\n{verdicts[Verdict.FAILURE]} failed.")
        raise SystemExit(1)
    click.echo("\nIt works, but see the warnings." if verdicts[Verdict.WARNING] else "\nAll is well.")
