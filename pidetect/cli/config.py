"""`pidetect config`."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import click

from pidetect.admin.client import LocalDaemons, as_seen_by
from pidetect.admin.config import ConfigEditor
from pidetect.cli.main import Group, printable
from pidetect.cli.options import with_sources
from pidetect.errors import PidetectError, SettingsError
from pidetect.settings.config_file import ConfigFile
from pidetect.settings.describe import Described, describe
from pidetect.settings.keys import find_key, is_within
from pidetect.settings.load import DEFAULT, Sources, unquoted
from pidetect.settings.reference import example_config
from pidetect.settings.schema import Settings
from pidetect.settings.toml_text import toml_key, toml_value

ORIGIN_COLUMN = 48
"""Where `config show` starts its comments: past most settings, and within 80 columns."""
FROM_STDIN = "-"


@click.group(cls=Group)
def command() -> None:
    """Show or change the settings. A change is checked, saved and applied to the running daemon."""


@command.command()
@with_sources
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def show(sources: Sources, as_json: bool) -> None:
    """Print every setting and where its value comes from. Secrets are hidden."""
    settings = _described(sources)
    if as_json:
        click.echo(json.dumps({each.name: {"value": each.value, "origin": each.origin} for each in settings}))
        return
    click.echo(printable(f"# file: {sources.path}{'' if sources.path.exists() else ' (does not exist)'}"))
    _print_settings(settings)


@command.command()
@with_sources
@click.argument("key")
def get(sources: Sources, key: str) -> None:
    """Print the value of KEY, such as detector.mode, or all of a section."""
    found = [each for each in _described(sources) if is_within(each.name, key)]
    if not found:
        find_key(Settings, key)
        raise SettingsError(f"{key} is not set")
    if found[0].name != key:
        _print_settings(found)
    elif (value := found[0].value) is not None:
        click.echo(printable(value) if isinstance(value, str) else toml_value(value))


# A negative number is a value, not an option.
@command.command("set", context_settings={"ignore_unknown_options": True})
@with_sources
@click.argument("words", nargs=-1, required=True, metavar="KEY VALUE [KEY VALUE]...")
def set_values(sources: Sources, words: tuple[str, ...]) -> None:
    """Change settings in the file. Text needs no quotes, and a VALUE of - is asked for or read from stdin.

    \b
      pidetect config set detector.mode pbas
      pidetect config set scene.zones.path '[[0, 0.5], [1, 0.5], [1, 1], [0, 1]]'
      pidetect config set mqtt.username porch mqtt.password -
    """
    values = {}
    rest = iter(words)
    for word in rest:
        key, equals, joined = word.partition("=")
        text = joined if equals else next(rest, None)
        if text is None:
            raise click.UsageError("The last KEY has no VALUE. Quote a value that has spaces.")
        values[key] = _ask(key) if text == FROM_STDIN else unquoted(text)
    _report(sources, ConfigEditor(sources).set(values))


@command.command()
@with_sources
@click.argument("keys", nargs=-1, required=True, metavar="KEY...")
def unset(sources: Sources, keys: tuple[str, ...]) -> None:
    """Return settings or whole sections to their defaults, or remove a zone or line."""
    _report(sources, ConfigEditor(sources).set(dict.fromkeys(keys)))


@command.command()
@with_sources
def edit(sources: Sources) -> None:
    """Change the file in your editor. It is put in place once it is valid."""
    editor = ConfigEditor(sources)
    editor.check_writable()
    old = editor.read()
    draft = Path(tempfile.mkdtemp(prefix="config-")) / editor.path.name
    draft.write_bytes(start := (old.text or example_config()).encode())
    try:
        new = _edit_until_valid(editor, draft)
        outcomes = editor.replace(old, new) if draft.read_bytes() != start else None
    except (PidetectError, click.ClickException, click.Abort):
        if draft.exists() and draft.read_bytes() != start:
            click.echo(f"Your text is kept in {draft}.", err=True)
        else:
            shutil.rmtree(draft.parent)
        raise
    shutil.rmtree(draft.parent)
    if outcomes is None:
        click.echo("Nothing was changed.")
    else:
        _report(sources, outcomes)


def _edit_until_valid(editor: ConfigEditor, draft: Path) -> ConfigFile:
    while True:
        click.edit(filename=str(draft))
        try:
            new = ConfigFile.decode(editor.path, draft.read_bytes())
            editor.check(new)
        except SettingsError as error:
            if not sys.stdin.isatty():
                raise
            click.echo(printable(str(error)), err=True)
            if not click.confirm("Edit it again?", default=True, err=True):
                raise SettingsError(f"{editor.path} is unchanged") from None
        else:
            return new


def _described(sources: Sources) -> list[Described]:
    local = LocalDaemons.find()
    if hint := local.other_config(sources):
        click.echo(printable(f"Note: {hint}."), err=True)
    daemon = local.reader(sources)
    view = as_seen_by(daemon, sources)
    if daemon and (pinned := sorted(set(daemon.info.pinned) - set(view.pinned))):
        click.echo(printable(f"Note: {daemon.label} has its own --set for {', '.join(pinned)}."), err=True)
    return list(describe(*view.trace(view.read_file())))


def _print_settings(settings: list[Described]) -> None:
    section = settings[0].parts[:-1][:1]
    for each in settings:
        if section != (section := each.parts[:-1][:1]):
            click.echo()
        key = toml_key(*each.parts)
        line = f"# {key} is unset" if each.value is None else f"{key} = {toml_value(each.value)}"
        if each.value is not None:
            line = f"{line:{ORIGIN_COLUMN}} # {each.origin}"
        click.secho(line, bold=each.origin != DEFAULT or None, dim=each.value is None or None)


def _ask(key: str) -> str:
    is_secret = find_key(Settings, key)[0].is_secret
    if sys.stdin.isatty():
        return str(click.prompt(key, hide_input=is_secret, err=True))
    return sys.stdin.readline().rstrip("\r\n")


def _report(sources: Sources, outcomes: list[str]) -> None:
    click.echo(printable(" ".join([f"Saved {sources.path}.", *outcomes])))
