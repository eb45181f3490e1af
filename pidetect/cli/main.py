"""The `pidetect` command. Each subcommand is the `command` of the module that bears its name."""

import logging
import os
from importlib import import_module
from typing import Any

import click

from pidetect.errors import PidetectError, SettingsError
from pidetect.version import VERSION

COMMANDS = {
    "On a camera": {
        "run": "Detect and publish: the daemon.",
        "config": "Show or change the settings.",
        "status": "Say how the daemon is doing.",
        "watch": "Show what the daemon sees, live in the terminal.",
        "snapshot": "Save a picture of what the daemon sees.",
        "record": "Save a clip from the daemon's camera.",
        "pause": "Stop detecting and filming.",
        "resume": "Start again after a pause.",
        "doctor": "Check the set-up, and say how to mend it.",
        "bench": "Measure each mode's speed on this machine.",
    },
    "On recordings": {
        "replay": "Run the daemon's pipeline on a recording.",
        "eval": "Score the detector on labelled videos.",
        "tune": "Search for better settings on your own clips.",
    },
    "For many cameras": {
        "coordinator": "Keep the cameras' history and serve their web page.",
        "forget": "Clear a retired camera from the broker.",
        "demo": "Try it all with mock cameras, without set-up.",
    },
}
INTERRUPTED = 130
"""A shell's exit status after Ctrl-C."""


class Failure(click.ClickException):
    """An error as one line on stderr."""

    def __init__(self, message: str, exit_code: int = 1) -> None:
        super().__init__(printable(message))
        self.exit_code = exit_code  # type: ignore[misc]


def printable(text: str) -> str:
    """Text from a file or the network, with line breaks and terminal codes spelt out."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


class Group(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and (option := args[0].partition("=")[0]) in ("--config", "--set", "--instance"):
            ctx.fail(f"{option} goes after the command: {ctx.command_path} COMMAND {option} ...")
        return super().parse_args(ctx, args)


class LazyGroup(Group):
    """Imports only the subcommand that is run, so that none waits for another's libraries."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in COMMANDS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"pidetect.cli.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        names = self.list_commands(ctx)
        if args[0] not in names and not ctx.resilient_parsing:
            from difflib import get_close_matches

            hints = (f" Did you mean {name}?" for name in get_close_matches(args[0], names, 1, cutoff=0.7))
            ctx.fail(f"No such command {args[0]!r}.{next(hints, '')}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, summaries in COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl(list(summaries.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SettingsError as error:
            raise Failure(str(error), os.EX_CONFIG) from None
        except PidetectError as error:
            raise Failure(str(error)) from None
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` leaves
        except OSError as error:
            subject = f"{error.filename}: " if error.filename else ""
            raise Failure(f"{subject}{error.strerror or error}") from None
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)


@click.group(
    cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(VERSION, prog_name="pidetect")
def main() -> None:
    """Foreground keypoints, masks and motion events from a camera, over MQTT."""
    logging.basicConfig(format="%(levelname)s: %(message)s")
