"""Prints the benchmarks' results as Markdown tables."""

from collections.abc import Iterable, Sequence
from typing import TextIO


def print_table(
    heading: Sequence[object], rows: Iterable[Iterable[object]] = (), file: TextIO | None = None
) -> None:
    """Each row is printed as soon as it is measured. `print_row` adds more."""
    print(file=file)
    print_row(*heading, file=file)
    print_row(*["---"] * len(heading), file=file)
    for row in rows:
        print_row(*row, file=file)


def print_row(*cells: object, file: TextIO | None = None) -> None:
    print(f"| {' | '.join(map(str, cells))} |", file=file, flush=True)
