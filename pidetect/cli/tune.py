"""`pidetect tune`."""

from pathlib import Path

import click
import tomlkit

from pidetect.cli.main import printable
from pidetect.cli.options import with_sources
from pidetect.cli.recordings import progress, settings_for_recordings
from pidetect.lab.examples import Example, find_examples
from pidetect.lab.tune import Outcome, tune
from pidetect.settings.load import Sources, differences


@click.command()
@click.argument("folder", type=click.Path(path_type=Path, readable=False))
@with_sources
def command(sources: Sources, folder: Path) -> None:
    """Search for the settings that get most of the clips in FOLDER right.

    FOLDER holds motion/, with clips that should raise an event, and quiet/, with clips that should not; or
    labelled videos, as for eval. The output is TOML, with the findings as comments. No file is changed.
    """
    settings = settings_for_recordings(sources)
    examples = find_examples(folder)
    before, after = tune(examples, settings, progress)
    changes = differences(settings, after.settings)
    comments = [f"before: {_describe(before)}", f"after:  {_describe(after)}", *_still_wrong(examples, after)]
    if changes:
        comments += ["", "To adopt these, put them in the config file, or run:"]
        comments += [f"  pidetect config set {key} {value}" for key, value in changes.items()]
    else:
        comments += ["", "Nothing that was tried does better: keep the settings as they are."]
    for comment in comments:
        click.echo(f"# {printable(comment)}".rstrip())
    tables: dict[str, dict[str, object]] = {}
    for key, value in changes.items():
        section, name = key.split(".")
        tables.setdefault(section, {})[name] = value
    if tables:
        click.echo(f"\n{tomlkit.dumps(tables)}", nl=False)


def _describe(outcome: Outcome) -> str:
    errors = _errors(outcome.misses, outcome.false_alarms)
    return errors if outcome.f1 is None else f"{errors}, mask F1 {outcome.f1:.3f}"


def _still_wrong(examples: list[Example], outcome: Outcome) -> list[str]:
    pairs = zip(examples, outcome.errors, strict=True)
    lines = [f"  {example.name}: {_errors(*errors)}" for example, errors in pairs if any(errors)]
    return ["", "Still wrong:", *lines] if lines else []


def _errors(misses: int, false_alarms: int) -> str:
    return f"{misses} miss{'es' * (misses != 1)}, {false_alarms} false alarm{'s' * (false_alarms != 1)}"
