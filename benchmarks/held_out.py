"""Scores each labelled video with weights that were trained without it: `python -m benchmarks.held_out`.

It trains on each half of the videos in turn, with and without LFBBM+'s layers, and needs the `train` extra.
The weights are kept in build/held_out; delete them to train again.
"""

import argparse
import os
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2

from benchmarks.accuracy import print_scores
from pidetect import fast
from pidetect.detect.auto import Auto
from pidetect.detect.network import INPUTS, packed, read_weights
from pidetect.lab.dataset import find_videos
from pidetect.settings.detector import DetectorSettings
from pidetect.settings.keys import keys_of
from tests.support.accuracy import measure

HALVES = (
    ("highway", "canoe", "Candela", "campus", "Board", "busStation", "WavingTrees"),
    ("office", "traffic", "HighwayI", "CAVIAR2", "Curtain", "rain", "IBMtest2"),
)
BLANKED = {
    "auto": [],
    "without LFBBM+'s layers": [name for name in INPUTS if name.startswith(("known", "novel"))],
}
HIGHEST_THRESHOLD = keys_of(DetectorSettings)["threshold"].kind.le
FOLDER = Path(__file__).parents[1] / "build/held_out"


def weights_without(half: int, blanked: list[str], share: float) -> Path:
    path = FOLDER / f"{half}-{len(blanked)}-{share}.npz"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        options = ["--output", path, "--share", str(share), "--leave-out", *HALVES[half]]
        options += ["--blank", *blanked] if blanked else []
        subprocess.run([sys.executable, "-m", "training", *options], check=True)
    return path


def detector_with(path: Path, **changes):
    weights, settings, auto, clock = packed(read_weights(path)), DetectorSettings(**changes), None, None

    def process(frame):
        nonlocal auto, clock
        auto = auto or Auto(frame.width, frame.height, True, weights)
        elapsed, clock = 1 / 30 if clock is None else frame.clock - clock, frame.clock
        return auto.process(frame.planes, elapsed, True, settings)

    return process


def without_keypoints(path: Path):
    """The models get no keypoints, not even for the light and the view. The mask alone labels them."""
    process = detector_with(path, threshold=HIGHEST_THRESHOLD)

    def labelled(frame):
        result, keypoints = process(frame), fast(frame.grey())
        return replace(result, keypoints=keypoints, foreground=result.mask[tuple(keypoints.T[::-1])] > 0)

    return labelled


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=0.25, help="of the scenes and steps of `make train`")
    share = parser.parse_args().share
    cv2.setNumThreads(1)
    videos, scores = find_videos(Path(os.environ["PIDETECT_DATA"])), {}
    for half, names in enumerate(HALVES):
        paths = {name: weights_without(half, blanked, share) for name, blanked in BLANKED.items()}
        methods = {name: partial(detector_with, path) for name, path in paths.items()}
        methods["without LFBBM+"] = partial(without_keypoints, paths["without LFBBM+'s layers"])
        scores |= measure([video for video in videos if video.name in names], methods, ["plain"])
    print_scores(scores, "plain")


if __name__ == "__main__":
    main()
