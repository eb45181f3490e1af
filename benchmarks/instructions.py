"""Counts the aarch64 instructions and the bytes of memory that a 640x480 frame takes, beside PyPI's OpenCV.

    .venv/bin/python -m benchmarks.instructions [NAME...]

It needs Debian 12, whose qemu-user takes plugins. Instructions are not time, but they repeat exactly.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.contenders import VTEST, clip, cnt_and_fast, opencv_fast, our_fast, ours
from benchmarks.tables import print_row, print_table

SIZE = (640, 480)
WARM_UP, COUNTED = 100, 10
GUEST = "--guest"

# Each with the frames that it sees before the count, and whether it takes them in colour.
CONTENDERS = {
    "auto": (partial(ours, "auto"), WARM_UP, False),
    "auto, colour": (partial(ours, "auto"), WARM_UP, True),
    "OpenCV's CNT and FAST": (cnt_and_fast, WARM_UP, False),
    "OpenCV's CNT and FAST, colour": (cnt_and_fast, WARM_UP, True),
    "fast": (our_fast, 1, False),
    "OpenCV's FAST": (opencv_fast, 1, False),
    "lfbbm+": (partial(ours, "lfbbm+"), WARM_UP, False),
    "pbas, colour": (partial(ours, "pbas"), 10, True),
}


def run_as_guest(folder: Path, names: list[str]) -> None:
    for name in names:
        make, warm_up, colour = CONTENDERS[name]
        process, frames = make(), np.load(folder / f"{colour}.npy")
        for frame in frames[WARM_UP - warm_up : WARM_UP]:
            process(frame)
        for frame in frames[WARM_UP:]:
            os.getppid()  # the plugin's signal to start, and then to stop
            process(frame)
            os.getppid()


def count(names: list[str]) -> np.ndarray:
    """For each contender, the mean instructions and bytes of a frame."""
    here = Path(__file__).parent
    with tempfile.TemporaryDirectory() as folder:
        for colour in False, True:
            np.save(f"{folder}/{colour}.npy", clip(VTEST, SIZE, WARM_UP + COUNTED, colour))
        plugin, counts = f"{folder}/plugin.so", f"{folder}/counts"
        subprocess.run(["gcc", "-O2", "-shared", "-fPIC", here / "instructions.c", "-o", plugin], check=True)
        subprocess.run(
            [here.parent / "tests/rigs/neon.sh", "-m", "benchmarks.instructions", GUEST, folder, *names],
            env={**os.environ, "QEMU_FLAGS": f"-plugin {plugin}", "COUNTS": counts},
            check=True,
        )
        return np.loadtxt(counts).reshape(len(names), COUNTED, 2).mean(1)


def main(names: list[str]) -> None:
    counts = count(names)
    print_table(["a 640x480 frame of vtest", "million instructions", "MB touched"])
    for name, (instructions, size) in zip(names, counts / 1e6, strict=True):
        print_row(name, f"{instructions:.2f}", f"{size:.2f}")


if __name__ == "__main__":
    if sys.argv[1:2] == [GUEST]:
        run_as_guest(Path(sys.argv[2]), sys.argv[3:])
    else:
        main(sys.argv[1:] or list(CONTENDERS))
