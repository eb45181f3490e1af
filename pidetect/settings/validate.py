"""The one path by which a value becomes a setting, from a file, a command line, MQTT or Python."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from numbers import Real
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect, structs

from pidetect.settings.config_file import parse_toml
from pidetect.settings.keys import (
    BadSettingError,
    Key,
    allowed_by,
    find_key,
    is_text,
    is_within,
    keys_of,
    quoted,
)
from pidetect.settings.section import Name, Section

AnySection = TypeVar("AnySection", bound=Section)

_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True}
_BOOLEANS |= {"false": False, "no": False, "off": False, "0": False}
MAX_NESTING = 8
"""Levels of tables that are looked into. The deepest setting is at the third."""


def changed(settings: AnySection, changes: Mapping[str, object]) -> AnySection:
    """A copy of the settings, or of one section, with the changes made.

    Keys are dotted or nested. `None` removes an entry of a table such as `scene.zones.path`.
    """
    return changed_in_turn(settings, flattened(type(settings), changes))


def changed_in_turn(settings: AnySection, changes: Iterable[tuple[str, object]]) -> AnySection:
    """As `changed`. The last change to a key wins, and rules across keys see only the outcome."""
    values: dict[str, Any] = {}
    for name, value in changes:
        key, entry = find_key(type(settings), name)
        if entry is None:
            values[name] = _checked(key, value)
        else:
            table = values.get(key.name, key.value_in(settings))
            values[key.name] = _with_entry(key, table, entry, value)
    return _rebuilt(settings, values, prefix="")


def checked(section: type[Section], name: str, value: object) -> Any:
    """One value as it would be kept. Rules across keys are not applied."""
    key, entry = find_key(section, name)
    return _checked(key, value) if entry is None else _with_entry(key, {}, entry, value)[entry]


def flattened(
    section: type[Section], tables: Mapping[str, object], prefix: str = ""
) -> Iterator[tuple[str, object]]:
    """Nested tables or sections as dotted keys and their values."""
    for part, value in tables.items():
        name = f"{prefix}{part}"
        if isinstance(value, Section):
            value = structs.asdict(value)
        if not isinstance(value, Mapping) or name in keys_of(section) or name.count(".") >= MAX_NESTING:
            yield name, value
        elif value or any(is_within(known, name) for known in keys_of(section)):
            yield from flattened(section, value, f"{name}.")
        else:
            yield name, value  # an empty table with a mistyped name, to be refused like any other key


def _checked(key: Key, value: object) -> Any:
    value = _coerced(key.kind, value)
    if key.is_table and isinstance(value, Mapping):
        table: dict[str, object] = {}
        for entry, item in value.items():
            table = _with_entry(key, table, entry, item)
        return table
    return _converted(key, value)


def _with_entry(key: Key, table: Mapping[str, object], entry: str, value: object) -> Any:
    assert isinstance(key.kind, inspect.DictType)
    if value is None:
        return {name: item for name, item in table.items() if name != entry}
    name = f"{key.name}.{entry}"
    shown = name if name.isprintable() else f"{key.name}.{quoted(entry)}"
    try:
        msgspec.convert(entry, Name)
    except (msgspec.ValidationError, UnicodeError):
        allowed = allowed_by(key.kind.key_type)
        raise BadSettingError(name, f"{quoted(entry)} in {key.name} must be {allowed}") from None
    value = _coerced(key.kind.value_type, value)
    try:
        converted = msgspec.convert({entry: value}, key.annotation)
    except msgspec.ValidationError:
        allowed = allowed_by(key.kind.value_type)
        raise BadSettingError(name, f"{shown} must be {allowed}; not {quoted(value)}") from None
    return _converted(key, {**table, **converted})


def _converted(key: Key, value: object) -> Any:
    try:
        if isinstance(value, str) and b"\0" in value.encode():  # no file, host or topic can have such a name
            raise msgspec.ValidationError
        return msgspec.convert(value, key.annotation, dec_hook=_path)
    except (msgspec.ValidationError, UnicodeError):
        wrong = "" if key.is_secret else f"; not {quoted(value)}"
        quotes = " (text needs quotes)" if key.is_text and isinstance(value, int | float) else ""
        raise BadSettingError(key.name, f"{key.name} must be {key.allowed}{wrong}{quotes}") from None


def _path(_: type, value: object) -> Path:
    if not isinstance(value, str | Path) or value == "":
        raise ValueError
    try:
        os.fsencode(value)  # raises if this locale has no such letters
        return Path(value).expanduser()
    except RuntimeError:
        raise ValueError from None


def _coerced(kind: inspect.Type, value: object) -> object:
    """Forgives what has only one meaning: a choice's letter case, and a number, switch or list as text."""
    match kind, value:
        case inspect.Metadata(type=inner), _:
            return _coerced(inner, value)
        case inspect.LiteralType(values=choices), str():
            return {str(choice).lower(): choice for choice in choices}.get(value.strip().lower(), value)
        case inspect.BoolType(), str() | 0 | 1:
            return _BOOLEANS.get(str(value).strip().lower(), value)
        case inspect.IntType() | inspect.FloatType(), Real() if not isinstance(value, int):  # NumPy's too
            return int(float(value)) if float(value).is_integer() else float(value)
        case inspect.CollectionType(item_type=item), list() | tuple():
            return [_coerced(item, each) for each in value]
        case inspect.CollectionType(item_type=item), str() if is_text(item) and not re.search("[\"']", value):
            return [
                word.strip() for word in value.removeprefix("[").removesuffix("]").split(",") if word.strip()
            ]
        case (
            inspect.IntType()
            | inspect.FloatType()
            | inspect.CollectionType()
            | inspect.TupleType()
            | inspect.DictType(),
            str(),
        ):
            parsed = parse_value(value)
            return value if isinstance(parsed, str) else _coerced(kind, parsed)
    return value


def parse_value(text: str) -> object:
    """The TOML or JSON value that the whole text spells, or else the text itself."""
    # `watch` labels its rulers as .5, which neither language takes.
    numeric = text if re.search("[\"']", text) else re.sub(r"(?<![\w.])\.(?=\d)", "0.", text)
    with suppress(ValueError):
        # In brackets, a text that ends in what looks like a comment fails, rather than losing its end.
        (value,) = parse_toml(f"value = [{numeric}]")["value"]
        return value
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        if text.startswith("{"):
            return msgspec.json.decode(text)
    return text


def _rebuilt(section: AnySection, values: Mapping[str, object], prefix: str) -> AnySection:
    fields = structs.asdict(section)
    for name, old in fields.items():
        if isinstance(old, Section):
            fields[name] = _rebuilt(old, values, f"{prefix}{name}.")
        else:
            fields[name] = values.get(prefix + name, old)
    try:
        return type(section)(**fields)
    except ValueError as error:
        rule = str(error).removeprefix(prefix)
        blamed = rule.partition(" ")[0].partition("[")[0]
        if blamed.partition(".")[0] in fields:
            raise BadSettingError(prefix + blamed, prefix + rule) from None
        raise BadSettingError(prefix.rstrip("."), f"[{prefix.rstrip('.')}] {rule}") from None
