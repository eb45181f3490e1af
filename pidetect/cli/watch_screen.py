"""The terminal as a screen of cells. It sends only the cells that change, to spare a slow SSH link."""

import os
import select
import signal
import sys
import termios
import tty
from collections.abc import Callable
from contextlib import suppress
from typing import Self

import numpy as np

from pidetect.arrays import Flags, Image
from pidetect.cli.watch_picture import Cells

# The alternate screen, no cursor, and no wrapping of long lines.
ENTER = "\x1b[?1049h\x1b[?25l\x1b[?7l"
LEAVE = "\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l"
PLAIN = "\x1b[0m"
CLEAR = "\x1b[2J"
CLEAR_REST_OF_LINE = "\x1b[K"

UNSEEN_CHANGE = 6
"""Sensor noise moves a cell's colour by up to about this many levels."""
PALETTE_SATURATION = 1.8
"""The palette has few pale colours, and would turn most of a real scene grey."""
CUBE_LEVELS = np.array([0, 95, 135, 175, 215, 255])
CUBE_START, GREYS_START = 16, 232
"""Where the 6x6x6 colour cube and the greys begin in xterm's 256 colours."""
GREY_LEVELS = np.arange(8, 239, 10)


class Screen:
    """Takes over the terminal within `with`."""

    def __init__(self) -> None:
        is_true_colour = os.environ.get("COLORTERM") in ("truecolor", "24bit")
        self._codes: Callable[[Image], list[str]] = _true_colours if is_true_colour else _palette_colours
        self._modes = termios.tcgetattr(sys.stdin) if sys.stdin.isatty() else None
        self._shown: Cells | None = None
        self._lines: dict[int, str] = {}
        self._layout: object = None

    def __enter__(self) -> Self:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        signal.signal(signal.SIGTSTP, self._suspend)
        self._take()
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError, termios.error):  # the terminal has gone
            self._give_back()

    def read_keys(self, timeout: float) -> str:
        """Waits for keys to be pressed, or for the time to pass."""
        ready, _, _ = select.select([sys.stdin] if self._modes else [], [], [], max(timeout, 0))
        # Nothing to read means that the terminal has gone.
        return (os.read(sys.stdin.fileno(), 64).decode(errors="replace") or "q") if ready else ""

    def show(self, lines: dict[int, str], cells: Cells | None, left: int, top: int) -> None:
        """Lines of text by row, and over them the picture. Rows and columns count from 0."""
        layout = os.get_terminal_size(), cells and cells.letters.shape, set(lines)
        out = []
        if layout != self._layout:
            self._layout, self._shown, self._lines = layout, None, {}
            out.append(PLAIN + CLEAR)
        for row, line in lines.items():
            if self._lines.get(row) != line:
                out.append(f"{_move(0, row)}{PLAIN}{CLEAR_REST_OF_LINE}{line}")
        self._lines = lines
        if cells is not None:
            out += self._paint(cells, left, top)
        _send("".join(out) + PLAIN)

    def _paint(self, cells: Cells, left: int, top: int) -> list[str]:
        stale = self._take_in(cells)
        rows, columns = np.nonzero(stale)
        changes = zip(
            rows.tolist(),
            columns.tolist(),
            cells.letters[stale].tolist(),
            self._codes(cells.ink[stale]),
            self._codes(cells.paper[stale]),
            strict=True,
        )
        out = []
        cursor = colours = None
        for row, column, letter, ink, paper in changes:
            if cursor != (column, row):
                out.append(_move(left + column, top + row))
            if colours != (ink, paper):
                out.append(f"\x1b[38;{ink};48;{paper}m")
            out.append(chr(letter))
            cursor, colours = (column + 1, row), (ink, paper)
        return out

    def _take_in(self, cells: Cells) -> Flags:
        """Notes the cells that differ from what is on the screen, and returns which they are."""
        shown = self._shown
        if shown is None:
            self._shown = Cells(cells.letters.copy(), cells.ink.copy(), cells.paper.copy())
            return np.ones(cells.letters.shape, bool)
        stale: Flags = cells.letters != shown.letters
        for new, old in ((cells.ink, shown.ink), (cells.paper, shown.paper)):
            stale |= np.abs(new.astype(int) - old).max(axis=2) > UNSEEN_CHANGE
        shown.letters[stale], shown.ink[stale], shown.paper[stale] = (
            cells.letters[stale],
            cells.ink[stale],
            cells.paper[stale],
        )
        return stale

    def _take(self) -> None:
        if self._modes:
            tty.setcbreak(sys.stdin)
        self._layout = None
        _send(ENTER)

    def _give_back(self) -> None:
        _send(LEAVE)
        if self._modes:
            termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, self._modes)

    def _suspend(self, *_: object) -> None:
        self._give_back()
        os.kill(os.getpid(), signal.SIGSTOP)
        self._take()


def _send(text: str) -> None:
    # Not through sys.stdout, whose buffer a signal's handler may not re-enter.
    rest = memoryview(text.encode())
    while rest:
        rest = rest[os.write(sys.stdout.fileno(), rest) :]


def _move(column: int, row: int) -> str:
    return f"\x1b[{row + 1};{column + 1}H"


def _true_colours(colours: Image) -> list[str]:
    return [f"2;{red};{green};{blue}" for blue, green, red in colours.tolist()]


def _palette_colours(colours: Image) -> list[str]:
    """The nearest of xterm's 256: a point in its colour cube, or one of its greys."""
    grey = colours.mean(axis=1, keepdims=True)
    levels = (grey + (colours - grey) * PALETTE_SATURATION).clip(0, 255)
    in_cube = np.abs(levels[..., None] - CUBE_LEVELS).argmin(axis=-1)
    in_greys = np.abs(grey - GREY_LEVELS).argmin(axis=-1)
    cube_error = ((CUBE_LEVELS[in_cube] - levels) ** 2).sum(axis=1)
    grey_error = ((GREY_LEVELS[in_greys][:, None] - levels) ** 2).sum(axis=1)
    numbers = np.where(cube_error <= grey_error, CUBE_START + in_cube @ (1, 6, 36), GREYS_START + in_greys)
    return [f"5;{number}" for number in numbers.tolist()]
