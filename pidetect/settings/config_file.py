"""Reads the config file, and finds the line on which a key is set."""

import re
import tomllib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pidetect.errors import SettingsError
from pidetect.settings.keys import overlap
from pidetect.settings.toml_text import with_value

MAX_BYTES = 1 << 20
"""Several times a file with the most zones and ignored areas that are allowed."""
MAX_KEY_PARTS = 64
"""In a dotted key. The deepest setting has three."""

_PART = r"""(?:[\w-]+|"[^"]*"|'[^']*')"""
_HEADER_OR_KEY = re.compile(rf"\s*(?P<header>\[+\s*)?(?P<key>{_PART}(?:\s*\.\s*{_PART})*)\s*(?(header)\]|=)")
_LONG_KEY = re.compile(rf"(?:\.[ \t]*+{_PART}[ \t]*+){{{MAX_KEY_PARTS}}}")


def parse_toml(text: str) -> dict[str, Any]:
    """Raises `ValueError`, whatever is wrong."""
    if _LONG_KEY.search(text):  # tomllib's time and memory grow with the square of a key's length
        raise ValueError(f"a key has over {MAX_KEY_PARTS} parts")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("lists or tables are nested too deeply") from None


@dataclass(frozen=True)
class ConfigFile:
    path: Path
    text: str

    @classmethod
    def read(cls, path: Path) -> "ConfigFile":
        try:
            with path.open("rb") as file:
                return cls.decode(path, file.read(MAX_BYTES + 1))
        except PermissionError:
            remedy = "use sudo, or join the group that owns it and log in again"
            raise SettingsError(f"{path} cannot be read: permission denied; {remedy}") from None
        except OSError as error:
            raise SettingsError(f"{path} cannot be read: {error.strerror}") from None

    @classmethod
    def decode(cls, path: Path, data: bytes) -> "ConfigFile":
        if len(data) > MAX_BYTES:
            raise SettingsError(f"{path} is too large for a config file: the limit is {MAX_BYTES >> 20} MB")
        try:
            return cls(path, data.decode("utf-8-sig"))
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise SettingsError(
                f"{path}, line {line}: this is not UTF-8 text; save the file as UTF-8"
            ) from None

    def tables(self) -> dict[str, Any]:
        try:
            return parse_toml(self.text)
        except ValueError as error:
            raise SettingsError(self._syntax_problem(str(error))) from None

    def with_value(self, parts: Sequence[str], value: object) -> "ConfigFile":
        """With one key set, or removed if the value is `None`."""
        self.tables()  # for its clear message, if the text is not TOML
        return ConfigFile(self.path, with_value(self.text, parts, value))

    def place_of(self, key: str) -> str:
        """The path, and the line that sets the key or, failing that, the nearest table around it."""
        around = [(len(name), number) for number, name in self.keys_by_line().items() if overlap(name, key)]
        if not around:
            return str(self.path)
        _, number = min(around, key=lambda found: -min(found[0], len(key)))
        return f"{self.path}, line {number}"

    def keys_by_line(self) -> dict[int, str]:
        """The whole dotted name of each key and table, by the number of its line."""
        keys = {}
        table: list[str] = []
        for number, parts, is_header in self._keys_as_written():
            if is_header:
                table, parts = parts, []
            keys[number] = ".".join(table + parts)
        return keys

    def _keys_as_written(self) -> list[tuple[int, list[str], bool]]:
        matches = enumerate(map(_HEADER_OR_KEY.match, self.text.split("\n")), start=1)
        return [
            (number, [part.strip("\"'") for part in re.findall(_PART, match["key"])], bool(match["header"]))
            for number, match in matches
            if match and not (match["header"] and match["key"][0].isdigit())  # a row of a list, not a table
        ]

    def _syntax_problem(self, complaint: str) -> str:
        """Never quotes the line, which may hold a password."""
        found = re.fullmatch(r"(.*) \(at (?:line (\d+), column \d+|end of document)\)", complaint)
        if not found:
            return f"{self.path}: {complaint}"
        problem, number = found[1], int(found[2] or self.text.rstrip().count("\n") + 1)
        key = self.keys_by_line().get(number, "")
        if problem.startswith(("Cannot overwrite", "Cannot declare")):
            problem = "it is given twice"
        elif pasted := re.search("[\u00a0\u200b\u2018\u2019\u201c\u201d]", self.text.split("\n")[number - 1]):
            problem = f"it has a {unicodedata.name(pasted[0]).lower()}, as pasted text may; type it again"
        elif problem.startswith("Invalid statement"):
            problem = "it is not a [section], a key = value or a # comment"
        elif key and problem.startswith(("Invalid value", "Expected newline")):
            problem = (
                'the value is not TOML; write text in "quotes", numbers as 1.5, and switches as true or false'
            )
        return f"{self.path}, line {number}: {f'{key}: ' if key and key.isprintable() else ''}{problem}"
