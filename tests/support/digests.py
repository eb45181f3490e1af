"""Digests of all that our own modes say about an eventful clip. Run as a module, it prints them as JSON."""

import hashlib
import json

import numpy as np

from pidetect import Detector
from tests.support.pictures import noise, patches

FPS = 10
SIZES = [(1, 1), (2, 35), (37, 3), (9, 17), (61, 83), (120, 160), (241, 323)]
KINDS = ("grey", "bgr", "yuv")
CASES = [("auto", kind, *size) for kind in KINDS for size in SIZES] + [("auto", "yuv", 480, 640)]
CASES += [(mode, kind, 61, 83) for mode in ("lfbbm+", "lfbbm", "pbas") for kind in KINDS]
MARGIN = 6


def eventful_clip(height, width):
    """Calm, a visitor, shake, a lamp, another view, then noise, black and white. Whole numbers only."""
    shape = (height + MARGIN, width + MARGIN, 3)
    views = [patches(shape, 11, seed) // 2 + patches(shape, 3, seed + 1) // 4 for seed in (0, 2)]
    grain = noise((height + 10, width, 3), 4) // 48
    visitor = patches((height // 3 + 1, width // 5 + 1, 3), 4, 5)
    for index in range(90):
        top, left = (index * 5 % MARGIN, index * index % MARGIN) if 45 <= index < 55 else (3, 3)
        frame = views[index >= 70][top : top + height, left : left + width] + grain[index * 7 % 10 :][:height]
        if 32 <= index < 70:
            place = frame[height // 3 :, (index - 32) * width // 50 :][: len(visitor), : visitor.shape[1]]
            place[:] = visitor[: len(place), : place.shape[1]]
        yield frame - frame // 3 if 60 <= index < 70 else frame
    yield from (noise((height, width, 3), seed) for seed in range(3))
    yield from (np.full((height, width, 3), level, np.uint8) for level in (0, 0, 255, 255))


def results(mode, kind, height, width):
    detector = Detector(mode, fps=FPS)
    for frame in eventful_clip(height, width):
        if kind == "yuv":
            yield detector.process_yuv420(frame[..., 1], frame[::2, ::2, 0], frame[::2, ::2, 2])
        else:
            yield detector.process(frame if kind == "bgr" else frame[..., 1])


def digest(case):
    total = hashlib.md5()
    for result in results(*case):
        for array in result.keypoints, result.foreground, result.mask:
            total.update(array.tobytes())
        total.update(repr((result.mode, result.reason, result.settled, result.scene_change)).encode())
    return total.hexdigest()


def all_digests():
    return {" ".join(map(str, case)): digest(case) for case in CASES}


if __name__ == "__main__":
    print(json.dumps(all_digests()))
