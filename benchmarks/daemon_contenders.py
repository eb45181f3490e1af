"""One round of daemon.py: `daemon|peer FRAMES LAYOUT FPS [OPTION...]` prints CPU milliseconds a frame."""

import sys
import time

import numpy as np

WARM_UP = 100
RECORDED_FPS = 10


def play(path, layout, fps):
    """The frames' planes, at `fps` or else as fast as they are taken. At the end, prints what they cost."""
    packed = np.load(path)
    height, width = packed.shape[1] * 2 // 3, packed.shape[2]
    pictures = [(each[:height], *each[height:].reshape(2, height // 2, width // 2)) for each in packed]
    for index, planes in enumerate(pictures):
        if index == WARM_UP:
            began = time.process_time()
        if fps:
            time.sleep(1 / fps)
        yield planes[:1] if layout == "grey" else planes
    print((time.process_time() - began) / (len(pictures) - WARM_UP) * 1000, flush=True)


def run_peer(pictures, _):
    from benchmarks.contenders import cnt_and_fast

    process = cnt_and_fast()
    for planes in pictures:
        process(planes[0])


def run_daemon(pictures, options):
    from pidetect.camera.base import Camera
    from pidetect.cli.main import main
    from pidetect.frame import Frame
    from pidetect.node import feed

    frames = (
        Frame(index, time.time(), index / RECORDED_FPS, planes) for index, planes in enumerate(pictures)
    )

    class Player(Camera):
        fps, description = RECORDED_FPS, "frames in memory"

        def read(self, timeout):
            return next(frames, None)

    feed.open_camera = lambda settings: Player()
    main(["run", *options])


if __name__ == "__main__":
    contender, path, layout, fps, *options = sys.argv[1:]
    {"daemon": run_daemon, "peer": run_peer}[contender](play(path, layout, float(fps)), options)
