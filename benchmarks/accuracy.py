"""Keypoint F1 / mask F1 on labelled videos and on altered copies of them, as Markdown tables.

    python -m benchmarks.accuracy auto pbas auto,sensitivity=1.5 --copies plain,relit,yuv420

The videos are in $PIDETECT_DATA, in CDnet's layout.
"""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path

import cv2

from benchmarks.tables import print_row, print_table
from pidetect.lab.dataset import find_videos
from pidetect.lab.scoring import Score, mean_of
from tests.support.accuracy import COPIES, Scores, measure, method_of


def print_scores(scores: Scores, copy: str) -> None:
    """A row for each method, and a column for each video."""
    videos = dict.fromkeys(video for of_copy, video, _ in scores if of_copy == copy)
    print_table([copy, *videos, "mean"])
    for method in dict.fromkeys(method for *_, method in scores):
        row = [scores[copy, video, method] for video in videos]
        print_row(method, *(_cell([score], 2) for score in row), _cell(row, 3))


def _cell(scores: Sequence[Score], digits: int) -> str:
    means = mean_of([score.keypoints.f1 for score in scores]), mean_of([score.mask.f1 for score in scores])
    return " / ".join("-" if mean is None else f"{mean:.{digits}f}" for mean in means)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("methods", nargs="*", default=["auto"], help="mode, or mode,setting=value,...")
    parser.add_argument("--copies", default="plain,relit", help=f"all, or some of {','.join(COPIES)}")
    parser.add_argument("--videos", help="names, with commas between; all unless given")
    parser.add_argument("--data", type=Path, default=os.environ.get("PIDETECT_DATA"))
    options = parser.parse_args()
    copies = list(COPIES) if options.copies == "all" else options.copies.split(",")
    if not options.data or not set(copies) <= set(COPIES):
        parser.error(f"set PIDETECT_DATA or --data, and choose --copies from {','.join(COPIES)}")
    videos = find_videos(options.data)
    if options.videos:
        videos = [video for video in videos if video.name in options.videos.split(",")]
    cv2.setNumThreads(1)
    scores = measure(videos, {spec: method_of(spec) for spec in options.methods}, copies)
    for copy in copies:
        print_scores(scores, copy)


if __name__ == "__main__":
    main()
