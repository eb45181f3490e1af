"""What each step of `auto` is worth: its scores without that step, as Markdown tables.

    python -m benchmarks.ablation

The labelled videos are in $PIDETECT_DATA. The generated scenes are those of the tests.
"""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.tables import print_table
from pidetect.kernels import native
from pidetect.lab.dataset import find_videos
from pidetect.lab.scoring import Score
from pidetect.lab.truth import Truth
from tests.support import accuracy
from tests.support.ablation import auto_without
from tests.support.scenes import SCENES, play

STEPS = ["nothing", *native.Auto(1, 1, False).steps]
COPIES = ["plain", "relit", "regraded"]
TROUBLES = ["restless", "weather", "shake", "clouds", "lamp", "dusk", "featureless"]
SCORED_FROM_SECONDS = 3


def mask_f1s(scene: str) -> list[float]:
    """Without each step in turn."""
    runs = [(auto_without(step), Score()) for step in STEPS]
    for shot in play(scene):
        truth = Truth(shot.truth > 0, shot.truth == 0)
        for process, score in runs:
            result = process(shot.frame)
            if shot.time >= SCORED_FROM_SECONDS:
                score.add(result, truth)
    return [score.mask.f1 or 0 for _, score in runs]


def print_steps(headings: list[str], rows: Iterable[Iterable[str]]) -> None:
    print_table(["without", *headings], ([step, *row] for step, row in zip(STEPS, rows, strict=True)))


def main() -> None:
    cv2.setNumThreads(1)
    methods = {step: partial(auto_without, step) for step in STEPS}
    scores = accuracy.measure(find_videos(Path(os.environ["PIDETECT_DATA"])), methods, COPIES)
    means = ([accuracy.mean_f1s(scores, copy, step) for copy in COPIES] for step in STEPS)
    print_steps(COPIES, ([f"{keypoints:.3f} / {mask:.3f}" for keypoints, mask in row] for row in means))

    scenes = [[name for name, script in SCENES.items() if script.row == trouble] for trouble in TROUBLES]
    columns = [np.mean([mask_f1s(name) for name in names], axis=0) for names in scenes]
    print_steps(TROUBLES, ([f"{f1:.2f}" for f1 in row] for row in np.transpose(columns)))


if __name__ == "__main__":
    main()
