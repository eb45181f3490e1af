"""Accuracy against speed for our modes and their peers: prints a table.

Run it through with_peers.sh. The peers' scores take about ten minutes, so they are kept in the peers' venv.
"""

import json
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import pybgs

import pidetect
from benchmarks.contenders import THRESHOLD, VTEST, Contender, as_grey, clip, opencv_fast, ours, quiet_stdout
from benchmarks.detector import VGA, milliseconds
from benchmarks.tables import print_row, print_table
from pidetect.arrays import Image, Mask
from pidetect.frame import Frame
from pidetect.lab.dataset import find_videos
from tests.support import accuracy

Subtractor = Callable[[Image], Mask]

KEPT_SCORES = Path("scores.json")
COPIES = ["plain", "relit"]
MODES = ["auto", "lfbbm+", "pbas"]
SHADOW = 127


def cleaned(subtract: Subtractor) -> Subtractor:
    """For the peers that do no cleaning of their own: shadows are dropped, and a median is taken."""
    return lambda bgr: cv2.medianBlur(cv2.threshold(subtract(bgr), SHADOW, 255, cv2.THRESH_BINARY)[1], 5)


PEERS: dict[str, Callable[[], Subtractor]] = {
    "MOG2": lambda: cv2.createBackgroundSubtractorMOG2().apply,
    "KNN": lambda: cv2.createBackgroundSubtractorKNN().apply,
    "CNT": lambda: cv2.bgsegm.createBackgroundSubtractorCNT().apply,
    "ViBe": lambda: pybgs.ViBe().apply,
    "GSOC": lambda: cv2.bgsegm.createBackgroundSubtractorGSOC().apply,
    "BGSLibrary's PBAS": lambda: pybgs.PixelBasedAdaptiveSegmenter().apply,
    "SuBSENSE": lambda: pybgs.SuBSENSE().apply,
}
NEED_CLEANING = ("MOG2", "KNN", "CNT", "ViBe")


class Row(NamedTuple):
    name: str
    milliseconds: float
    scores: list[list[float]]
    """Keypoint F1 and mask F1, for each of the copies."""


def scored_peer(name: str) -> Callable[[Frame], pidetect.Result]:
    subtract = cleaned(PEERS[name]()) if name in NEED_CLEANING else PEERS[name]()

    def process(frame: Frame) -> pidetect.Result:
        keypoints, mask = pidetect.fast(frame.grey(), THRESHOLD), subtract(frame.bgr())
        return pidetect.Result(keypoints, mask[keypoints[:, 1], keypoints[:, 0]] > 0, mask, name)

    return process


def timed_peer(name: str) -> Contender:
    subtract, fast = PEERS[name](), opencv_fast()
    return lambda bgr: (subtract(bgr), fast(as_grey(bgr)))


def mean_scores(method: accuracy.Method) -> list[list[float]]:
    scores = accuracy.measure(find_videos(Path(os.environ["PIDETECT_DATA"])), {"": method}, COPIES)
    return [accuracy.mean_f1s(scores, copy, "") for copy in COPIES]


def measure() -> list[Row]:
    if not KEPT_SCORES.exists():
        KEPT_SCORES.write_text(json.dumps({name: mean_scores(partial(scored_peer, name)) for name in PEERS}))
    scores = json.loads(KEPT_SCORES.read_text())
    scores |= {mode: mean_scores(accuracy.method_of(mode)) for mode in MODES}
    makers = [partial(ours, mode) for mode in MODES] + [partial(timed_peer, name) for name in PEERS]
    times = milliseconds(makers, clip(VTEST, VGA, 80, colour=True), warm_up=40)
    return [Row(name, taken, scores[name]) for name, taken in zip([*MODES, *PEERS], times, strict=True)]


def main() -> None:
    with quiet_stdout() as out:
        rows = measure()
        print_table(["method", "fourteen videos", "two relit", "ms"], file=out)
        for row in rows:
            scores = (f"{keypoints:.3f} / {mask:.3f}" for keypoints, mask in row.scores)
            print_row(row.name, *scores, f"{row.milliseconds:.2f}", file=out)


if __name__ == "__main__":
    main()
