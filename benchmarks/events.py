"""Visits found and false starts at the default settings, as Markdown tables.

    python -m benchmarks.events --views office,street --copies plain,flipped

It runs the generated cases over each view, and each copy of the real clips. Both lie beside $PIDETECT_DATA.
"""

import argparse
import os
from pathlib import Path

from benchmarks.tables import print_row, print_table
from tests.support import footage


def case_row(data: Path, view: str) -> tuple[object, ...]:
    labels, wrong = footage.case_labels(data), []
    for name, answer in labels.items():
        missed, false = answer.score(footage.events_in(footage.case_frames(data, name, view)))
        if missed or false:
            wrong.append(f"{name} ({'missed' if missed else 'false start'})")
    return view, f"{len(labels) - len(wrong)} of {len(labels)}", ", ".join(wrong)


def clip_row(data: Path, copy: str) -> tuple[object, ...]:
    visits, misses, false_starts = 0, [], []
    for name, answer in footage.clip_labels(data).items():
        missed, false = answer.score(
            footage.events_in(footage.ALTERATIONS[copy](footage.clip_frames(data, name)))
        )
        visits += len(answer.due)
        misses += [f"{name} missed at {start} s" for start, _ in missed]
        false_starts += [f"{name} false at {start:.1f} s" for start in false]
    return copy, f"{visits - len(misses)} of {visits}", len(false_starts), ", ".join(misses + false_starts)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--views", default=",".join(footage.VIEWS), help="default: %(default)s")
    parser.add_argument("--copies", default=",".join(footage.ALTERATIONS), help="default: %(default)s")
    options, data = parser.parse_args(), Path(os.environ["PIDETECT_DATA"])
    print_table(["cases, over the view", "right", "wrong"])
    for view in filter(None, options.views.split(",")):
        print_row(*case_row(data, view))
    print_table(["clips", "visits found", "false starts", "wrong"])
    for copy in filter(None, options.copies.split(",")):
        print_row(*clip_row(data, copy))


if __name__ == "__main__":
    main()
