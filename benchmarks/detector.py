"""Times the detector beside its peers, through the Python API, and prints Markdown tables.

Run it through with_peers.sh, which installs the peers. Contenders take turns, each with a new model and a
warm-up, and the best round counts. Times are one thread's CPU time, except in the table of threads.
"""

import argparse
import os
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import cv2
import pybgs

import pidetect
from benchmarks.contenders import (
    VTEST,
    Contender,
    clip,
    cnt_and_fast,
    noise,
    opencv_fast,
    our_fast,
    ours,
    quiet_stdout,
)
from benchmarks.tables import print_table
from pidetect.arrays import Image
from pidetect.kernels import builds

Maker = Callable[[], Contender]
Rows = Iterator[Sequence[str]]

QVGA, VGA, HD, FULL_HD = (320, 240), (640, 480), (1280, 720), (1920, 1080)
WARM_UP, LENGTH, ROUNDS = 100, 200, 3
COMPARISON = ("ours", "frames", "ms", "peer", "peer's ms", "times as fast")

auto = partial(ours, "auto")


def milliseconds(
    makers: Sequence[Maker],
    frames: Sequence[Image],
    warm_up: int = WARM_UP,
    clock: Callable[[], float] = time.thread_time,
) -> list[float]:
    def one_round(process: Contender) -> float:
        for frame in frames[:warm_up]:
            process(frame)
        start = clock()
        for frame in frames[warm_up:]:
            process(frame)
        return (clock() - start) / (len(frames) - warm_up) * 1000

    rounds = [[one_round(make()) for make in makers] for _ in range(ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)]


def compared(
    mine: tuple[str, Maker], peer: tuple[str, Maker], name: str, frames: list[Image], warm_up: int = WARM_UP
) -> Sequence[str]:
    our_time, their_time = milliseconds([mine[1], peer[1]], frames, warm_up)
    height, width = frames[0].shape[:2]
    what = f"{name}, {width}x{height} {'grey' if frames[0].ndim == 2 else 'colour'}"
    return mine[0], what, f"{our_time:.3f}", peer[0], f"{their_time:.3f}", f"{their_time / our_time:.1f}"


def videos() -> dict[str, str]:
    data = Path(os.environ.get("PIDETECT_DATA", ""))
    folders = {name: data / "baseline" / name / "input" for name in ("highway", "office")}
    return {"vtest": VTEST} | {name: str(folder) for name, folder in folders.items() if folder.is_dir()}


def keypoint_rows() -> Rows:
    yield COMPARISON
    for mine in ("`fast`", our_fast), ("`lfbbm+`", partial(ours, "lfbbm+")):
        for name, source in videos().items():
            yield compared(mine, ("OpenCV's FAST", opencv_fast), name, clip(source, VGA, LENGTH))


def pbas_rows() -> Rows:
    yield COMPARISON
    mine = "`pbas`", partial(ours, "pbas")
    peer = "pybgs's PBAS", lambda: pybgs.PixelBasedAdaptiveSegmenter().apply
    for name, size in [*((name, QVGA) for name in videos()), ("vtest", VGA)]:
        yield compared(mine, peer, name, clip(videos()[name], size, LENGTH // 2, colour=True), WARM_UP // 2)


def thread_rows() -> Rows:
    yield "`pbas`, colour", "ms on one thread", "on two", "times as fast"
    for width, height in QVGA, VGA, HD:
        makers = [partial(ours, "pbas", threads=threads) for threads in (1, 2)]
        one, two = milliseconds(makers, clip(VTEST, (width, height), LENGTH, True), clock=time.perf_counter)
        yield f"{width}x{height}", f"{one:.3f}", f"{two:.3f}", f"{one / two:.2f}"


def against_cnt(name: str, frames: list[Image], warm_up: int = WARM_UP, make: Maker = auto) -> Sequence[str]:
    return compared(("`auto`", make), ("CNT and FAST", cnt_and_fast), name, frames, warm_up)


def auto_rows() -> Rows:
    yield COMPARISON
    for name, source in videos().items():
        for size in (QVGA, VGA, HD) if name == "vtest" else (QVGA, VGA):
            for colour in False, True:
                yield against_cnt(name, clip(source, size, LENGTH, colour))


def relearning() -> Contender:
    detector = pidetect.Detector()
    return lambda frame: (detector.relearn(), detector.process(frame))


def worst_rows() -> Rows:
    yield COMPARISON
    street = clip(VTEST, VGA, WARM_UP + 20)
    learned, rest = street[:WARM_UP], street[WARM_UP:]
    yield against_cnt("noise", noise(VGA, WARM_UP + 20))
    yield against_cnt("noise after vtest", learned + noise(VGA, 20))
    yield against_cnt("all foreground", learned + [cv2.bitwise_not(cv2.flip(frame, -1)) for frame in rest])
    yield against_cnt("the first 20 frames", rest, warm_up=0)
    yield against_cnt("a relearn at every frame", street, make=relearning)


def size_rows() -> Rows:
    yield "`auto`, grey", "ms", "ns a pixel"
    for width, height in QVGA, VGA, HD, FULL_HD:
        (taken,) = milliseconds([auto], clip(VTEST, (width, height), LENGTH))
        yield f"{width}x{height}", f"{taken:.3f}", f"{taken / width / height * 1e6:.2f}"


TABLES = {
    "keypoints": keypoint_rows,
    "pbas": pbas_rows,
    "threads": thread_rows,
    "auto": auto_rows,
    "worst": worst_rows,
    "sizes": size_rows,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(TABLES)}; default all")
    tables = [TABLES[name] for name in parser.parse_args().tables or TABLES]
    with quiet_stdout() as out:
        print(f"Kernels: {builds.chosen()}. OpenCV: {cv2.__version__}.", file=out)
        for table in tables:
            rows = table()
            print_table(next(rows), rows, out)


if __name__ == "__main__":
    main()
