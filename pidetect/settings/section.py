"""What the sections of the schema are made of."""

from typing import Annotated, dataclass_transform

from msgspec import Meta, Struct, field

MAX_NAME_LENGTH = 64
"""Characters: as many as a Linux host name, which is the default name, can have."""

# Literal characters, because Python and JSON Schema share no escape for them.
_ENDS_OF_PLANES = "".join(chr(plane << 16 | end) for plane in range(1, 17) for end in (0xFFFE, 0xFFFF))
NOT_IN_MQTT_TEXT = rf"\u0000-\u001f\u007f-\u009f\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff{_ENDS_OF_PLANES}"
"""Control codes, surrogates and non-characters, for which a broker may disconnect (MQTT 3.1.1, 1.5.3)."""
NOT_IN_TOPIC_LEVEL = f"/+#{NOT_IN_MQTT_TEXT}"

Name = Annotated[
    str,
    Meta(
        # `$` alone would let a final line break through.
        pattern=rf"^(?! )[^{NOT_IN_TOPIC_LEVEL}]+(?<! )$(?!\n)",
        max_length=MAX_NAME_LENGTH,
        extra={"allowed": f"a name of 1 to {MAX_NAME_LENGTH} printable characters, without /, + or #"},
    ),
]
"""One level of an MQTT topic. `extra["allowed"]` puts a pattern into words, for errors and the reference."""

Secret = Annotated[str, Meta(extra={"secret": True})]
"""Text that is never shown."""


# Subclasses inherit `frozen` at run time, but type checkers have to be told.
@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of the config file.

    Each field declares its range and help in `Meta`. A rule across fields raises `ValueError` in
    `__post_init__`, in a sentence that starts with the field to blame.
    """
