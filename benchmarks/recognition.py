"""How well and how fast objects are recognised across cameras: `python -m benchmarks.recognition`.

Needs Debian's opencv-doc. Every clip goes through the daemon's own pipeline and describer.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace

from benchmarks.tables import print_row, print_table
from pidetect.camera.folder import natural_images
from pidetect.mqtt.messages import encode
from pidetect.recognition.gallery import CAPACITY, Gallery
from tests.support.photographs import Clip, Mover, views_of
from tests.support.stage import OPENCV_DATA, photograph

PHOTOGRAPHS = [
    "aero1.jpg",
    "aloeL.jpg",
    "baboon.jpg",
    "basketball1.png",
    "blox.jpg",
    "board.jpg",
    "box.png",
    "butterfly.jpg",
    "chicky_512.png",
    "fruits.jpg",
    "graf1.png",
    "home.jpg",
    "left.jpg",
    "messi5.jpg",
    "rubberwhale1.png",
    "smarties.png",
    "squirrel_cls.jpg",
    "starry_night.jpg",
    "stuff.jpg",
    "sudoku.png",
]
PAIRS = [
    ("box.png", "box_in_scene.png"),
    ("graf1.png", "graf3.png"),
    ("aloeL.jpg", "aloeR.jpg"),
    ("left.jpg", "right.jpg"),
    ("aero1.jpg", "aero3.jpg"),
]
BACKGROUNDS = ("building", "street", "lawn")
SCALES = (0.6, 1.0, 1.6)
SIZE = 0.35
"""A photograph at scale 1 is this share of the frame's height across."""
FRAME_SIZES = ((320, 240), (640, 480))


def random_clip(pictures, scale, frame_size, random):
    """One picture passes, or two pass each other, turned, tilted and lit at random."""
    movers = []
    for lane, picture in enumerate(pictures):
        xs = (-0.1, 1.1) if lane else (1.1, -0.1)
        ys = random.uniform(0.4, 0.6, 2) + (0.4 * lane - 0.2) * (len(pictures) - 1)
        pose = random.uniform((0, -20, 0), (360, 20, 0.25))
        movers.append(Mover(picture, SIZE * scale, *zip(xs, ys, strict=True), *pose, random.choice((0, 0.4))))
    background = cv2.resize(photograph(random.choice(BACKGROUNDS)), frame_size, interpolation=cv2.INTER_AREA)
    return Clip(background, movers, *random.uniform((2, 0.6, 0.75), (4, 1.2, 1.35)))


def film(pictures, frame_size, seed):
    """Each picture at each scale, some of them two at a time, as (view, index of its picture)."""
    random = np.random.default_rng(seed)
    numbers = {id(picture): number for number, picture in enumerate(pictures)}
    for scale in SCALES:
        waiting = random.permutation(len(pictures)).tolist()
        while waiting:
            together = 2 if len(waiting) % 6 == 0 else 1
            clip = random_clip([pictures[waiting.pop()] for _ in range(together)], scale, frame_size, random)
            for view in views_of(clip, f"scale-{scale}-clip-{len(waiting)}"):
                mover = clip.shown_in(view)
                yield view, mover and numbers[id(mover.picture)]


@contextmanager
def empty_gallery():
    with tempfile.TemporaryDirectory() as folder, closing(Gallery(Path(folder, "gallery"))) as gallery:
        yield gallery


def links(labelled):
    """The pairs of passes, each a camera and a picture, that end up in one object."""
    with empty_gallery() as gallery:
        for view, picture in labelled:
            gallery.add(replace(view, camera=f"{view.camera}/{picture}"))
        return {pair for each in gallery.objects() for pair in combinations(each.cameras, 2)}


def score(labelled, pictures):
    found = links(labelled)
    shown = [{name.split("/")[1] for name in pair} for pair in found]
    right = sum(len(each) == 1 and each != {"None"} for each in shown)
    return right, len(found) - right, pictures * len(list(combinations(SCALES, 2)))


def report_photographs(pictures, seed):
    print_table(["frame", "views", "right links", "wrong links", "precision", "recall"])
    views = []
    for size in FRAME_SIZES:
        labelled = list(film(pictures, size, seed))
        right, wrong, possible = score(labelled, len(pictures))
        rates = (f"{right / max(right + wrong, 1):.2f}", f"{right / possible:.2f}")
        print_row(f"{size[0]}x{size[1]}", len(labelled), f"{right} of {possible}", wrong, *rates)
        views += [view for view, _ in labelled]
    return views


def report_pairs():
    """Each picture of a real pair passes its own camera, over the same background."""
    background = cv2.resize(photograph("building"), FRAME_SIZES[-1], interpolation=cv2.INTER_AREA)
    labelled = [
        (view, number)
        for number, pair in enumerate(PAIRS)
        for name in pair
        for view in views_of(Clip(background, [Mover(cv2.imread(str(OPENCV_DATA / name)), 0.55)]), name)
    ]
    partners = defaultdict(list)
    for pair in links(labelled):
        one, other = (name.split("/")[0] for name in pair)
        partners[one].append(other)
        partners[other].append(one)
    rows = ((first, second, ", ".join(partners[first]) or "nothing") for first, second in PAIRS)
    print_table(["picture", "its pair", "linked with"], rows)


def scrambled(view, random):
    """A decoy that is as hard as can be to rule out: a real view's descriptors, in the wrong places."""
    return replace(view, keypoints=[view.keypoints[at] for at in random.permutation(len(view.keypoints))])


def report_time(views):
    random = np.random.default_rng(0)
    with empty_gallery() as gallery:
        for number in range(CAPACITY):
            gallery.add(scrambled(views[number % len(views)], random))
        times = []
        for view in views:
            start = time.thread_time()
            gallery.add(view)
            times.append(1000 * (time.thread_time() - start))
    print_table(["gallery", "median to match and store a view", "slowest", "mean message"])
    size = np.mean([len(encode(view)) for view in views]) / 1000
    print_row(f"{CAPACITY} views", f"{np.median(times):.0f} ms", f"{max(times):.0f} ms", f"{size:.0f} kB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="photographs to use in place of opencv-doc's")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    paths = natural_images(arguments.folder) if arguments.folder else [OPENCV_DATA / n for n in PHOTOGRAPHS]
    views = report_photographs([cv2.imread(str(path)) for path in paths], arguments.seed)
    report_pairs()
    report_time(views)


if __name__ == "__main__":
    main()
