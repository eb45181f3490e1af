"""`pidetect watch`."""

import os
import sys
import time
from contextlib import suppress
from dataclasses import dataclass

import click

from pidetect.admin.client import DaemonClient, find_daemon
from pidetect.cli.main import printable
from pidetect.cli.options import with_sources
from pidetect.cli.status import styled_health
from pidetect.cli.watch_picture import Cells, Picture, VisibleLayers, fitted_size
from pidetect.cli.watch_screen import Screen
from pidetect.errors import MessageError, PidetectError
from pidetect.mqtt.messages import Status
from pidetect.node.control.packed import AnnotatedFrame
from pidetect.node.control.protocol import Command
from pidetect.settings.load import Sources

LINES_ABOVE = 3
"""The rates, the detections and the ruler."""
LINES_BELOW = 2
"""The problems and the legend."""
RULER_WIDTH = 4
"""Columns left of the picture."""
RETRY_SECONDS = 0.5
"""Between questions to a daemon that has no frames."""
PIPED_SECONDS = 1.0
"""Between lines, where the output is not a terminal."""


@dataclass
class _Reading:
    status: Status | None = None
    annotated: AnnotatedFrame | None = None
    problems: str = ""


class _Poller:
    """Follows one camera, across restarts of its daemon."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._daemon: DaemonClient | None = find_daemon(sources)

    def poll(self) -> _Reading:
        try:
            self._daemon = self._daemon or find_daemon(self._sources)
            view = _Reading(self._daemon.status())
            assert view.status is not None
            if view.status.health not in ("stalled", "paused"):
                with suppress(MessageError):  # the next status says why no frame came
                    view.annotated = self._daemon.ask(Command.ANNOTATED_FRAME, AnnotatedFrame)
            paused = ["It films nothing until `pidetect resume`"] if view.status.paused else []
            view.problems = "; ".join([*paused, *view.status.problems])
        except PidetectError as error:
            self._daemon = None
            return _Reading(problems=f"Waiting, as {error}")
        return view


@click.command()
@with_sources
@click.option("--fps", type=click.IntRange(1, 30), default=10, show_default=True, help="Redraws a second.")
def command(sources: Sources, fps: int) -> None:
    """Show the daemon's view live: keypoints, mask, objects, zones and rates.

    The rulers give the 0 to 1 coordinates that zones use. Into a pipe, it prints a line each second.
    """
    poller = _Poller(sources)
    with suppress(KeyboardInterrupt):
        if sys.stdout.isatty():
            _show_until_quit(poller, fps)
        else:
            _print_for_ever(poller)


def _print_for_ever(poller: _Poller) -> None:
    while True:
        view = poller.poll()
        click.echo("  ".join(filter(None, [_rates(view), _detections(view), printable(view.problems)])))
        time.sleep(PIPED_SECONDS)


def _show_until_quit(poller: _Poller, fps: int) -> None:
    layers = VisibleLayers()
    with Screen() as screen:
        while True:
            began = time.monotonic()
            view = poller.poll()
            _show(screen, view, layers)
            pause = 1 / fps if view.annotated else RETRY_SECONDS
            keys = screen.read_keys(began + pause - time.monotonic()).lower()
            if "q" in keys:
                return
            layers.keypoints ^= "k" in keys
            layers.mask ^= "m" in keys


def _show(screen: Screen, view: _Reading, layers: VisibleLayers) -> None:
    columns, rows = os.get_terminal_size()
    columns, rows = columns or 80, rows or 24  # a serial line has no size
    lines = {0: _rates(view), 1: _detections(view)}
    cells = None
    if view.annotated is not None:
        frame, observation = view.annotated.unpack()
        size = fitted_size(frame, columns - RULER_WIDTH, rows - LINES_ABOVE - LINES_BELOW)
        cells = Picture(frame, *size).draw(observation, view.annotated.scene, layers)
        lines |= _rulers(cells)
    lines[rows - 2] = click.style(printable(view.problems)[:columns], fg="yellow")
    lines[rows - 1] = _legend(layers)
    screen.show(lines, cells, RULER_WIDTH, LINES_ABOVE)


def _rates(view: _Reading) -> str:
    if (status := view.status) is None:
        return ""
    heat = "" if status.temperature is None else f"  {status.temperature:.0f} °C"
    return (
        f"{click.style(printable(status.camera), bold=True)} {styled_health(status)}  {status.fps:.1f} fps  "
        f"{status.frame_ms:.1f} ms  {status.dropped:,} dropped{heat}  {printable(status.mode or '')}"
        + click.style(printable(f": {status.reason}" if status.reason else ""), dim=True)
    )


def _detections(view: _Reading) -> str:
    if view.annotated is None:
        return ""
    _, observation = view.annotated.unpack()
    result = observation.result
    state = "MOTION" if observation.motion else "quiet" if result.settled else "learning"
    badge = click.style(f" {state:^8} ", fg="red" if observation.motion else None, bold=True, reverse=True)
    busy_zones = ", ".join(printable(name) for name, is_busy in observation.zones.items() if is_busy)
    return (
        f"{badge} keypoints {int(result.foreground.sum()):4}/{len(result.keypoints):<5} "
        f"mask {(result.mask > 0).mean():5.1%}  objects {len(observation.objects)}"
        + (click.style(f"  in {busy_zones}", fg="red") if busy_zones else "")
    )


def _rulers(cells: Cells) -> dict[int, str]:
    rows, columns = cells.letters.shape
    across = ""
    for tenth in range(0, 10, 1 if columns >= 50 else 5):
        across = f"{across:{columns * tenth // 10}}╷{tenth / 10:g}".replace("╷0.", "╷.")
    marks = {LINES_ABOVE - 1: " " * RULER_WIDTH + across}
    for tenth in range(0, 10, 1 if rows >= 30 else 2):
        marks[LINES_ABOVE + rows * tenth // 10] = f"{tenth / 10:g}".replace("0.", ".").rjust(RULER_WIDTH - 1)
    return {row: click.style(mark, dim=True) for row, mark in marks.items()}


def _legend(layers: VisibleLayers) -> str:
    entries = [
        (click.style("⠶", fg="red"), "foreground", True),
        (click.style("⠶", fg="bright_blue"), "background [k]", layers.keypoints),
        (click.style("█", fg="yellow"), "mask [m]", layers.mask),
        (click.style("□", fg="green"), "moving", True),
        ("□", "zone", True),
    ]
    return (
        "  ".join(f"{mark} {click.style(text, dim=not is_on or None)}" for mark, text, is_on in entries)
        + "  quit [q]"
    )
