"""MOTA, IDF1 and line crossings on vtest.avi and on altered copies of it, as a Markdown table.

The labels are in tracks/, beside $PIDETECT_DATA.
"""

import os
from pathlib import Path

from benchmarks.tables import print_row, print_table
from tests.support.footage import ALTERATIONS
from tests.support.tracks import CROSSINGS, score_tracks


def main() -> None:
    data = Path(os.environ["PIDETECT_DATA"])
    print_table(
        ["copy", "MOTA", "IDF1", *(f"crossings of x = {x} ({true})" for x, true in CROSSINGS.items())]
    )
    for name, alteration in ALTERATIONS.items():
        score = score_tracks(data, alteration)
        print_row(name, f"{score.mota:.2f}", f"{score.idf1:.2f}", *score.crossings.values())


if __name__ == "__main__":
    main()
