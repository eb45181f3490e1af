"""Keeps passwords out of anything that is shown."""

import re

HIDDEN = "***"

_SCHEME = re.compile(r"(?:://|\b(?:rtsps?|https?)[:/]+)", re.IGNORECASE)
# Some cameras take `user=...&password=...`, even in the path.
_PARAMETER = re.compile(r"(pass|pwd|psw|token|secret|key|auth|sig)(\w{0,20}=)[^&]*", re.IGNORECASE)


def hide_in_url(text: str) -> str:
    """The text with a URL's user, password and tokens hidden, even if it is mistyped. A path is unchanged."""
    scheme = _SCHEME.search(text)
    # Up to the last `@`, since people type passwords into URLs without escaping them.
    credentials, at, rest = text.rpartition("@")
    if scheme and at and _PARAMETER.search(credentials):  # the `@` may as well be in that parameter
        return f"{text[: scheme.end()]}{HIDDEN}"
    if scheme and at and scheme.end() <= len(credentials):
        text = f"{text[: scheme.end()]}{HIDDEN}@{rest}"
    elif at and ":" in credentials.partition("/")[0]:
        text = f"{HIDDEN}@{rest}"
    elif not scheme:
        return text
    return _PARAMETER.sub(rf"\1\2{HIDDEN}", text)
