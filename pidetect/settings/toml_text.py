"""Writes TOML: one value for people to read, or one key into a file that keeps its comments."""

import re
from collections.abc import Mapping, MutableMapping, Sequence
from typing import Any


def toml_value(value: object) -> str:
    """On one line, with every unprintable character escaped, so that it is safe on a terminal."""
    match value:
        case bool():
            return str(value).lower()
        case int() | float():
            return repr(value).removesuffix(".0")
        case list() | tuple():
            return f"[{', '.join(map(toml_value, value))}]"
        case Mapping():
            entries = ", ".join(f"{toml_key(str(name))} = {toml_value(item)}" for name, item in value.items())
            return f"{{ {entries} }}" if entries else "{}"
    text = re.sub(r'["\\]', r"\\\g<0>", str(value))
    return '"' + "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in text) + '"'


def toml_key(*parts: str) -> str:
    return ".".join(part if re.fullmatch(r"[A-Za-z0-9_-]+", part) else toml_value(part) for part in parts)


def with_value(text: str, parts: Sequence[str], value: object) -> str:
    """A valid document with one key set, or removed if the value is `None`. Its line endings are kept."""
    import tomlkit  # here, since the daemon never edits a file

    # Without a final newline, tomlkit would add a key to the last line.
    document = tomlkit.parse(text and text.replace("\r\n", "\n").removesuffix("\n") + "\n")
    _set(document, parts, None if value is None else tomlkit.value(toml_value(value)))
    edited = document.as_string()
    return edited.replace("\n", "\r\n") if "\r\n" in text else edited


def _set(table: MutableMapping[Any, Any], parts: Sequence[str], value: object) -> None:
    from tomlkit import TOMLDocument, key
    from tomlkit.items import InlineTable, Table

    name, *inner = parts
    has_header = isinstance(table, Table) and not table.is_super_table()
    if inner and isinstance(table.get(name), MutableMapping):
        _set(table[name], inner, value)
    elif value is None:
        if not inner:
            table.pop(name, None)
    elif inner and (isinstance(table, TOMLDocument | InlineTable) or has_header):
        for part in reversed(inner):
            value = {part: value}
        table[name] = value
    else:
        # tomlkit would add a key below the table's last comments, which may introduce the next table.
        body = table.value.body if isinstance(table, Table) else []
        comments = []
        while body and body[-1][0] is None:
            comments.append(body.pop())
        # A dotted key, since a new [header] among dotted keys would take over those below it.
        table[key(parts) if inner else name] = value
        body.extend(reversed(comments))
