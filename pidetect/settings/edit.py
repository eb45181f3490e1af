"""Changes a key in a config file's text, and leaves its comments, order and line endings as they were."""

import re
import tomllib
from collections.abc import Iterator, MutableMapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pidetect.errors import SettingsError
from pidetect.settings.config_file import ConfigFile
from pidetect.settings.spelling import spelt, spelt_key
from pidetect.settings.validate import parse_value

MAX_COMMENTS_TRIED = 8


def with_value(file: ConfigFile, parts: Sequence[str], value: object) -> ConfigFile:
    """The file with a key set, or removed if the value is `None`.

    TOML can spell one table in many ways. So edits are tried, the tidiest first, until one reads back as
    exactly the change that was asked for.
    """
    text = None if value is None else spelt(value)
    wanted = file.tables()
    _put(wanted, parts, text and parse_value(text))
    plain = replace(file, text=file.text.replace("\r\n", "\n"))
    for edited in _edits(plain, parts, text):
        with suppress(tomllib.TOMLDecodeError):
            found = tomllib.loads(edited)
            if found == wanted or (value is None and _pruned(found) == _pruned(wanted)):
                return replace(file, text=edited.replace("\n", "\r\n") if plain != file else edited)
    raise SettingsError(
        f"{file.path}: {spelt_key(*parts)} cannot be placed in it; use `pidetect config edit`"
    )


def _edits(file: ConfigFile, parts: Sequence[str], value: str | None) -> Iterator[str]:
    if value is not None:
        yield from _insertions(file, parts, value)
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    # tomlkit replaces and removes well, but adds a key beneath the comments that introduce the next table.
    with suppress(TOMLKitError):
        document = tomlkit.parse(file.text)
        _put(document, parts, value and tomlkit.value(value))
        yield tomlkit.dumps(document)
    if value is not None:
        yield from _insertions(with_value(file, parts, None), parts, value)


def _insertions(file: ConfigFile, parts: Sequence[str], value: str) -> Iterator[str]:
    """The text with a new line: under the key's commented example, beside its kin, or in a new table."""
    lines = file.text.removesuffix("\n").split("\n") if file.text else []
    *table, leaf = parts
    keys = file.keys_by_line()
    example = re.compile(rf"\s*#\s*{re.escape(leaf)}\s*=")
    examples = [number for number, line in enumerate(lines, start=1) if example.match(line)]
    kin = [number for number, key in keys.items() if ".".join(table) in (key, key.rpartition(".")[0])]
    for number in [*examples[:MAX_COMMENTS_TRIED], *kin[-1:], *kin[:1]]:
        for start in reversed(range(len(parts))):
            yield _joined(*lines[:number], f"{spelt_key(*parts[start:])} = {value}", *lines[number:])
    if table:
        gap = [""] if lines and lines[-1].strip() else []
        yield _joined(*lines, *gap, f"[{spelt_key(*table)}]", f"{spelt_key(leaf)} = {value}")
    number = next((number for number, line in enumerate(lines) if not line.startswith("#")), len(lines))
    yield _joined(*lines[:number], f"{spelt_key(*parts)} = {value}", *lines[number:])


def _joined(*lines: str) -> str:
    return "\n".join(lines) + "\n"


def _put(tables: MutableMapping[str, Any], parts: Sequence[str], value: object) -> None:
    first, *rest = parts
    if not rest and value is None:
        tables.pop(first, None)
    elif not rest:
        tables[first] = value
    elif isinstance(tables.get(first), MutableMapping):
        _put(tables[first], rest, value)
    elif value is not None:
        tables[first] = {}
        _put(tables[first], rest, value)


def _pruned(tables: dict[str, Any]) -> dict[str, Any]:
    """Without empty tables, which a removal may or may not leave behind."""
    inner = {name: _pruned(value) if isinstance(value, dict) else value for name, value in tables.items()}
    return {name: value for name, value in inner.items() if value != {}}
