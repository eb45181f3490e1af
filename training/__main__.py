"""Trains `auto`'s network on the labelled videos in $PIDETECT_DATA and on scenes generated from them."""

import argparse
import logging
import os
from pathlib import Path

import cv2
import numpy as np

from pidetect.detect.network import INPUTS, WEIGHTS_FILE
from training import footage
from training.rounds import ROUNDS, Round, train


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("PIDETECT_DATA"))
    parser.add_argument("--output", type=Path, default=WEIGHTS_FILE)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--share", type=float, default=1, help="of the usual scenes and steps")
    parser.add_argument("--leave-out", nargs="+", default=[], metavar="VIDEO", help="and all made from it")
    parser.add_argument("--blank", nargs="+", default=[], choices=INPUTS, metavar="INPUT", help="to ablate")
    options = parser.parse_args()
    if not options.data or not options.data.is_dir():
        parser.error("set PIDETECT_DATA or --data to a folder of labelled videos")
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    cv2.setNumThreads(1)  # scenes are played side by side instead
    first, *later = ROUNDS
    rounds = [
        Round(round(scenes * options.share), round(steps * options.share), rate)
        for scenes, steps, rate in later
    ]
    weights = train(
        footage.load(options.data, options.leave_out), options.seed, [first, *rounds], options.blank
    )
    arrays = {
        f"{name}.{part}": array for name, layer in weights.items() for part, array in layer._asdict().items()
    }
    np.savez(options.output, allow_pickle=False, **arrays)


if __name__ == "__main__":
    main()
