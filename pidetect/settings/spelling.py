"""Writes values as TOML, without the start-up time of a TOML writer."""

import re
from collections.abc import Mapping

_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")


def spelt(value: object) -> str:
    """The value on one line, harmless to a terminal."""
    match value:
        case bool():
            return str(value).lower()
        case float() if value.is_integer() and abs(value) < 2**53:
            return str(int(value))
        case int() | float():
            return repr(value)
        case list() | tuple():
            return f"[{', '.join(map(spelt, value))}]"
        case Mapping():
            entries = ", ".join(f"{spelt_key(str(name))} = {spelt(item)}" for name, item in value.items())
            return f"{{ {entries} }}" if entries else "{}"
    return f'"{"".join(map(_escaped, str(value)))}"'


def spelt_key(*parts: str) -> str:
    return ".".join(part if _BARE_KEY.fullmatch(part) else spelt(part) for part in parts)


def _escaped(letter: str) -> str:
    if letter in '"\\':
        return f"\\{letter}"
    return letter if letter.isprintable() else f"\\U{ord(letter):08x}"
