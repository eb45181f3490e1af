"""The CPU that a frame costs before the detector sees it, and what writing it to a clip costs.

    python -m benchmarks.cameras

The frames are vtest's, at 640x480. The contenders take turns, and the best round counts.
"""

import subprocess
import tempfile
import time
from functools import partial
from itertools import repeat
from pathlib import Path

import cv2
from msgspec.structs import replace

from benchmarks.contenders import VTEST
from benchmarks.tables import print_table
from pidetect.camera.sources import open_camera, open_recording
from pidetect.camera.writer import ClipWriter
from pidetect.settings.camera import CameraSettings

FPS = 15
LENGTH, PACED_LENGTH = 150, 45
ROUNDS = 3


def best_milliseconds(contenders, frames):
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(ROUNDS):
        for name, run in contenders.items():
            start = time.process_time()
            run()
            best[name] = min(best[name], (time.process_time() - start) / frames * 1000)
    return best


def paced_rows(raw, encoded):
    def sleep():
        for seconds in repeat(1 / FPS, PACED_LENGTH):
            time.sleep(seconds)

    def read(source):
        with open_camera(CameraSettings(source=str(source), fps=FPS)) as camera:
            for _ in range(PACED_LENGTH):
                camera.read(1)

    sources = {"`.y4m`": raw, "H.264": encoded}
    contenders = {"sleeping alone": sleep} | {name: partial(read, path) for name, path in sources.items()}
    return [(name, f"{ms:.3f}") for name, ms in best_milliseconds(contenders, PACED_LENGTH).items()]


def unpaced_rows(encoded):
    def ours():
        for _ in open_recording(CameraSettings(source=str(encoded))):
            pass

    def opencv():
        capture = cv2.VideoCapture(str(encoded))
        while capture.read()[0]:
            pass

    best = best_milliseconds({"pidetect, to YUV420": ours, "OpenCV, to BGR": opencv}, LENGTH)
    return [(name, f"{ms:.2f}") for name, ms in best.items()]


def writing_rows(raw):
    frames = [
        replace(frame, clock=frame.index / FPS) for frame in open_recording(CameraSettings(source=str(raw)))
    ]

    def write(name):
        with ClipWriter(raw.with_name(name), FPS) as writer:
            for frame in frames:
                writer.write(frame)

    best = best_milliseconds({name: partial(write, name) for name in ("clip.mp4", "clip.avi")}, LENGTH)
    minutes = LENGTH / FPS / 60
    return [
        (name, f"{ms:.2f}", f"{raw.with_name(name).stat().st_size / 1e6 / minutes:.1f}")
        for name, ms in best.items()
    ]


def main():
    with tempfile.TemporaryDirectory() as folder:
        raw, encoded = Path(folder, "raw.y4m"), Path(folder, "encoded.mp4")
        for path, layout in (raw, "yuvj420p"), (encoded, "yuv420p"):
            options = f"-frames:v {LENGTH} -s 640x480 -pix_fmt {layout}".split()
            subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-i", VTEST, *options, path], check=True)
        print_table([f"paced at {FPS} fps", "CPU ms a frame"], paced_rows(raw, encoded))
        print_table(["H.264, back to back", "CPU ms a frame"], unpaced_rows(encoded))
        print_table(["writing", "CPU ms a frame", "MB a minute"], writing_rows(raw))


if __name__ == "__main__":
    main()
