"""Keeps passwords out of anything that is shown."""

import re

HIDDEN = "***"

# Greedy up to the last `@`, since people type passwords into URLs without escaping them.
_CREDENTIALS = re.compile(r"(?<=://).*@", re.DOTALL)
# Some cameras take `?user=...&password=...`, even in the path.
_PARAMETER = re.compile(r"(pass|pwd|psw|token|secret|key|auth|sig)(\w{0,20}=)[^&]*", re.IGNORECASE)


def hide_in_url(text: str) -> str:
    """The text with a URL's user, password and tokens hidden. Other text, such as a path, is unchanged."""
    if "://" not in text:
        return text
    return _PARAMETER.sub(rf"\1\2{HIDDEN}", _CREDENTIALS.sub(f"{HIDDEN}@", text, count=1))
