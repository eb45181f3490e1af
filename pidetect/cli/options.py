"""The options that every command shares."""

import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from pidetect.errors import SettingsError
from pidetect.settings.keys import quoted
from pidetect.settings.load import Sources

INSTANCE = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,31}")


def with_sources(command: Callable[..., None]) -> Callable[..., None]:
    """Adds `--config`, `--set` and `--instance`, and passes them on as `sources`."""

    @click.option(
        "--config",
        type=click.Path(path_type=Path, readable=False),
        metavar="FILE",
        help="The config file.  [default: /etc/pidetect/config.toml, if it exists]",
    )
    @click.option(
        "--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Overrides a setting. May be repeated."
    )
    @click.option("--instance", metavar="NAME", help="A second camera, set up in /etc/pidetect/NAME.toml.")
    @wraps(command)
    def with_options(
        config: Path | None, overrides: tuple[str, ...], instance: str | None, **others: Any
    ) -> None:
        if instance is not None and not INSTANCE.fullmatch(instance):
            raise SettingsError(
                f"--instance takes up to 32 letters, digits, _, . and -; not {quoted(instance)}"
            )
        command(sources=Sources(config, overrides, instance), **others)

    return with_options
