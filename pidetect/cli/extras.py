"""Explains a missing optional dependency."""

from collections.abc import Iterator
from contextlib import contextmanager

from pidetect.errors import PidetectError


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise PidetectError(
            f"{error.name} is not installed: in pidetect's source folder, run pip install '.[{extra}]'"
        ) from None
