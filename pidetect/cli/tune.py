"""`pidetect tune`."""

import json
import shlex
from pathlib import Path
from typing import Any

import click
import tomlkit

from pidetect.cli.main import printable
from pidetect.cli.options import with_sources
from pidetect.cli.recordings import progress, settings_for_recordings
from pidetect.lab.examples import Example, find_examples
from pidetect.lab.tune import Errors, Margin, Outcome, tune
from pidetect.settings.load import Sources, differences


@click.command()
@click.argument("folder", type=click.Path(path_type=Path, readable=False))
@click.option("--zone", help="Judge this zone's events, and try its least and greatest height first.")
@with_sources
def command(sources: Sources, folder: Path, zone: str | None) -> None:
    """Search for the settings that get most of the clips in FOLDER right.

    FOLDER holds motion/, with clips that should raise an event, and quiet/, with clips that should not; or
    labelled videos, as for eval. The output is TOML, with the findings as comments. No file is changed.
    """
    settings = settings_for_recordings(sources)
    examples = find_examples(folder)
    before, after = tune(examples, settings, progress, zone)
    changes = differences(settings, after.settings)
    comments = [f"before: {_describe(before)}", f"after:  {_describe(after)}"]
    comments += [_margin(name, margin) for name, margin in after.margins.items()]
    comments += _still_wrong(examples, after)
    if changes:
        comments += ["", "To adopt these, put them in the config file, or run:"]
        comments += [f"  pidetect config set {_as_typed(key, value)}" for key, value in changes.items()]
    else:
        comments += ["", "Nothing that was tried does better: keep the settings as they are."]
    for comment in comments:
        click.echo(f"# {printable(comment)}".rstrip())
    if (
        zone and f"scene.zone_heights.{zone}" in changes
    ):  # The output stands as a config file only with the zone.
        changes = {f"scene.zones.{zone}": settings.scene.zones[zone]} | changes
    if changes:
        click.echo(f"\n{tomlkit.dumps(_tables(changes))}", nl=False)


def _tables(changes: dict[str, object]) -> dict[str, Any]:
    tables: dict[str, Any] = {}
    for key, value in changes.items():
        *outer, name = key.split(".", 2)  # A zone's name may have dots.
        table = tables
        for part in outer:
            table = table.setdefault(part, {})
        table[name] = value
    return tables


def _as_typed(key: str, value: object) -> str:
    return shlex.join([key, value if isinstance(value, str) else json.dumps(value)])


def _margin(name: str, margin: Margin) -> str:
    if margin.low == margin.high:
        return f"margin: none; {name} does as well only at {margin.low:g}, so other visits may well be missed"
    return f"margin: {name} does as well from {margin.low:g} to {margin.high:g}"


def _describe(outcome: Outcome) -> str:
    errors = _errors(outcome.total)
    return errors if outcome.f1 is None else f"{errors}, mask F1 {outcome.f1:.3f}"


def _still_wrong(examples: list[Example], outcome: Outcome) -> list[str]:
    pairs = zip(examples, outcome.errors, strict=True)
    lines = [f"  {example.name}: {_errors(errors)}" for example, errors in pairs if any(errors)]
    return ["", "Still wrong:", *lines] if lines else []


def _errors(errors: Errors) -> str:
    misses, false_alarms, late = errors
    text = f"{misses} miss{'es' * (misses != 1)}, {false_alarms} false alarm{'s' * (false_alarms != 1)}"
    return f"{text}, {late} noticed late or in part" if late else text
