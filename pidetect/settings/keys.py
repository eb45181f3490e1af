"""The schema as a flat table of dotted keys, for messages, commands and the reference."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import inspect, structs

from pidetect.errors import SettingsError
from pidetect.settings.secrets import HIDDEN, hide_in_url
from pidetect.settings.section import Section
from pidetect.settings.toml_text import toml_value

MAX_QUOTED_LENGTH = 60
"""Characters of a wrong value that a message repeats."""
SIMILAR = 0.85
"""difflib's ratio above which a key of another section is suggested: about one wrong letter in seven."""
SIMILAR_IN_SECTION = 0.65
"""The same within the section that was typed. It just admits `user` for `username`."""


class BadSettingError(SettingsError):
    """Knows which key is to blame, so that a caller can add where it was set."""

    def __init__(self, key: str, reason: str, place: str | None = None) -> None:
        super().__init__(f"{place}: {reason}" if place else reason)
        self.key = key
        self.reason = reason


@dataclass(frozen=True)
class Key:
    """One setting."""

    name: str
    annotation: Any
    kind: inspect.Type
    """Its type without `None`."""
    description: str
    extra: Mapping[str, Any]

    @property
    def is_text(self) -> bool:
        return is_text(self.kind)

    @property
    def is_table(self) -> bool:
        return isinstance(self.kind, inspect.DictType)

    @property
    def is_secret(self) -> bool:
        return bool(self.extra.get("secret"))

    @property
    def allowed(self) -> str:
        """The values that it takes, in words."""
        return str(self.extra.get("allowed") or allowed_by(self.kind))

    def value_in(self, settings: Section) -> Any:
        value: Any = settings
        for part in self.name.split("."):
            value = getattr(value, part)
        return value

    def redacted(self, value: object) -> object:
        """The value with any secret hidden."""
        if self.is_secret and value is not None:
            return HIDDEN
        if isinstance(value, str | Path):
            return hide_in_url(str(value))
        return value


@cache
def keys_of(section: type[Section]) -> dict[str, Key]:
    """Every setting in the section and those within it, in the order of the schema."""
    return {key.name: key for key in _walk(section, prefix="")}


def _walk(section: type[Section], prefix: str) -> Iterator[Key]:
    for field in structs.fields(section):
        if isinstance(field.type, type) and issubclass(field.type, Section):
            yield from _walk(field.type, f"{prefix}{field.name}.")
        else:
            yield Key(prefix + field.name, field.type, *_unwrapped(inspect.type_info(field.type)))


def _unwrapped(kind: inspect.Type) -> tuple[inspect.Type, str, dict[str, Any]]:
    """The type beneath annotations and `| None`, with the description and extras met on the way."""
    description = ""
    extra: dict[str, Any] = {}
    while isinstance(kind, inspect.Metadata | inspect.UnionType):
        if isinstance(kind, inspect.Metadata):
            description = description or (kind.extra_json_schema or {}).get("description", "")
            extra = (kind.extra or {}) | extra
            kind = kind.type
        else:
            (kind,) = (member for member in kind.types if not isinstance(member, inspect.NoneType))
    return kind, description, extra


def is_text(kind: inspect.Type) -> bool:
    return isinstance(_unwrapped(kind)[0], inspect.StrType | inspect.CustomType)


def is_within(name: str, outer: str) -> bool:
    """Whether a dotted name is the outer one, or lies inside it."""
    return f"{name}.".startswith(f"{outer}.")


def overlap(one: str, other: str) -> bool:
    return is_within(one, other) or is_within(other, one)


def find_key(section: type[Section], name: str) -> tuple[Key, str | None]:
    """The key with that name, and the entry that the name picks from it, as in `scene.zones.path`."""
    keys = keys_of(section)
    if name in keys:
        return keys[name], None
    for key in keys.values():
        if key.is_table and name.startswith(f"{key.name}."):
            return key, name.removeprefix(f"{key.name}.")
    raise BadSettingError(name, f"{quoted(name)} is not a setting; {_hint(name, keys)}")


def _hint(name: str, known: Mapping[str, Key]) -> str:
    """Names a key only if it is a likely slip. Otherwise it says what there is to choose from."""
    from difflib import SequenceMatcher, get_close_matches

    for each in known:
        if known[each].is_table and name.startswith(f"{each.rpartition('.')[2]}."):
            return f"the nearest is {each}.NAME"
    if inside := [each for each in known if each.startswith(f"{name}.")]:
        return f"it is a section, with keys such as {inside[0]}"
    typed = name[:MAX_QUOTED_LENGTH].lower()
    typed_section, _, typed_key = typed.rpartition(".")
    sections: dict[str, list[str]] = {}
    for section, _, key in (each.rpartition(".") for each in known):
        sections.setdefault(section, []).append(key)
    meant = next(iter(get_close_matches(typed_section, sections, 1, SIMILAR_IN_SECTION)), None)
    slips = [
        f"{section}.{key}".removeprefix(".")
        for section, keys in sections.items()
        for key in get_close_matches(typed_key, keys, 1, SIMILAR_IN_SECTION if section == meant else SIMILAR)
    ]
    if slips:
        return f"the nearest is {max(slips, key=lambda each: SequenceMatcher(None, typed, each).ratio())}"
    if meant:
        return f"[{meant}] has {', '.join(sections[meant])}"
    return f"at the top level there are {', '.join(dict.fromkeys(each.partition('.')[0] for each in known))}"


def quoted(value: object) -> str:
    """A user's value for a message: short, on one line, and harmless to a terminal."""
    try:
        text = hide_in_url("null" if value is None else toml_value(value))
    except (ValueError, RecursionError):
        return "a value too large to show"
    return text if len(text) <= MAX_QUOTED_LENGTH else f"{text[:MAX_QUOTED_LENGTH]}..."


def allowed_by(kind: inspect.Type) -> str:
    kind, _, extra = _unwrapped(kind)
    match kind:
        case _ if "allowed" in extra:
            return str(extra["allowed"])
        case inspect.LiteralType(values=values):
            return "one of " + ", ".join(map(str, values))
        case inspect.BoolType():
            return "true or false"
        case inspect.IntType():
            return f"a whole number {_span(kind)}".strip()
        case inspect.FloatType():
            return f"a number {_span(kind)}".strip()
        case inspect.StrType():
            return f"text{_length(kind, 'characters')}"
        case inspect.TupleType(item_types=items):
            return f"a list of {len(items)}, each {allowed_by(items[0])}"
        case inspect.CollectionType(item_type=item):
            return f"a list{_length(kind, 'items')}, each {allowed_by(item)}"
        case inspect.DictType(value_type=item):
            return f"a table{_length(kind, 'named entries')}, each {allowed_by(item)}"
    return "a path"


def _span(kind: inspect.IntType | inspect.FloatType) -> str:
    if kind.ge is not None and kind.le is not None:
        return f"from {kind.ge:.10g} to {kind.le:.10g}"
    bounds = {"above": kind.gt, "at least": kind.ge, "below": kind.lt, "at most": kind.le}
    return " and ".join(f"{words} {bound:.10g}" for words, bound in bounds.items() if bound is not None)


def _length(kind: inspect.StrType | inspect.CollectionType | inspect.DictType, units: str) -> str:
    if kind.max_length is None:
        return ""
    return f" of {f'{kind.min_length} to' if kind.min_length else 'up to'} {kind.max_length} {units}"
