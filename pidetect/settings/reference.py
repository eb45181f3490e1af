"""The commented example config and the settings reference, both made from the schema."""

import inspect
import textwrap
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from pidetect.settings.keys import Key, keys_of
from pidetect.settings.schema import Settings
from pidetect.settings.toml_text import toml_value

COMMENT_WIDTH = 100
"""Columns, in the example config."""

EXAMPLE_INTRODUCTION = """\
# pidetect's settings. A line that starts with # is a comment, and the values in comments are the defaults.
# `pidetect config set KEY VALUE` and `pidetect config edit` check a change and apply it at once.
"""

REFERENCE_INTRODUCTION = """\
# Settings

<!-- Made from the schema in pidetect/settings/ by `make docs`. -->

Settings come from four places, and a later one wins: the defaults below, the config file, changes made by
remote control, and `--set key=value` on the command line. The file is `/etc/pidetect/config.toml` unless
`--config` or `--instance` names another; [deploy/config.example.toml](../deploy/config.example.toml) is a
commented one. [Over SSH](ssh.md) shows how to read and change them on a running camera.

The file is TOML in UTF-8, of up to 1 MB. Choices may be in any letter case. A relative path starts from the
working directory, so give a service absolute ones. A wrong setting ends a command with exit status 78.
"""


class _Table(NamedTuple):
    name: str
    summary: str
    keys: list[Key]


def example_config() -> str:
    lines = [EXAMPLE_INTRODUCTION]
    for table in _tables():
        if table.name:
            lines += ["", f"[{table.name}]", *_comment(table.summary), ""]
        for key in table.keys:
            default = _default(key)
            unset = f" Unset: {key.extra['default']}." if "default" in key.extra else ""
            is_obvious = key.is_text or isinstance(key.value_in(Settings()), bool)
            takes = "" if is_obvious else f" Takes {key.allowed}."
            lines += _comment(f"{key.description}{unset}{takes}")
            lines += [f"# {key.name.rpartition('.')[2]} = {default or ''}".rstrip(), ""]
    return "\n".join(lines)


def reference_page() -> str:
    lines = [REFERENCE_INTRODUCTION]
    for table in _tables():
        lines += [f"## `[{table.name}]`" if table.name else "## Top level", "", table.summary, ""]
        lines += ["| key | default | takes | meaning |", "|---|---|---|---|"]
        for key in table.keys:
            default = f"`{_default(key)}`" if _default(key) else key.extra.get("default", "unset")
            cells = (f"`{key.name}`", default, key.allowed, key.description)
            lines.append(
                "| " + " | ".join(cell.replace("|", r"\|").replace("<", r"\<") for cell in cells) + " |"
            )
        lines.append("")
    return "\n".join(lines)


def _tables() -> Iterator[_Table]:
    keys_by_table: dict[str, list[Key]] = {}
    for key in keys_of(Settings).values():
        keys_by_table.setdefault(key.name.rpartition(".")[0], []).append(key)
    for name, keys in keys_by_table.items():
        section = attrgetter(name)(Settings()) if name else Settings()
        yield _Table(name, " ".join((inspect.getdoc(section) or "").split()), keys)


def _default(key: Key) -> str | None:
    """As TOML, unless it is unset or depends on the machine."""
    value = key.value_in(Settings())
    return None if value is None or "default" in key.extra else toml_value(value)


def _comment(text: str) -> list[str]:
    return textwrap.wrap(text, COMMENT_WIDTH, initial_indent="# ", subsequent_indent="# ")


GENERATED = {"deploy/config.example.toml": example_config, "docs/settings.md": reference_page}

if __name__ == "__main__":
    for name, make in GENERATED.items():
        Path(name).write_text(make())
