"""The daemon's CPU beside Motion's, as whole processes: `python -m benchmarks.motion [VIDEO...]`.

It needs `motion`, as Debian packages it. Both play one raw 640x480 recording from memory at 15 fps, at the
same time, and every thread's CPU time counts. Motion has its defaults, with no output files and no ports.
"""

import argparse
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from benchmarks.contenders import VTEST, clip
from benchmarks.tables import print_row, print_table
from tests.support.broker import Listener, Mosquitto

SIZE, FPS = (640, 480), 15
WARM_UP_SECONDS, MEASURED_SECONDS, SPARE_SECONDS = 8, 20, 3
FRAMES = (WARM_UP_SECONDS + MEASURED_SECONDS + SPARE_SECONDS) * FPS
ROOM = Path(VTEST).with_name("rubberwhale1.png")
NOISE = 2.0
"""Grey levels, as a standard deviation: a small sensor indoors."""
MOTION_CONFIG = """
netcam_url file://{video}
width {size[0]}
height {size[1]}
framerate {fps}
picture_output off
movie_output off
webcontrol_port 0
stream_port 0
target_dir {folder}
"""


def empty_room():
    """A photograph taken indoors, with new noise on each frame."""
    picture = cv2.cvtColor(cv2.resize(cv2.imread(str(ROOM)), SIZE), cv2.COLOR_BGR2YUV_I420)
    noise = np.random.default_rng(0)
    for _ in range(FRAMES):
        yield (picture + NOISE * noise.standard_normal(picture.shape, np.float32)).round().clip(0, 255)


def footage(source):
    pictures = clip(source, SIZE, FRAMES, colour=True)
    return (cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420) for picture in islice(cycle(pictures), FRAMES))


def write_y4m(path, frames):
    with path.open("wb") as file:
        file.write(f"YUV4MPEG2 W{SIZE[0]} H{SIZE[1]} F{FPS}:1 Ip A1:1 C420jpeg\n".encode())
        for frame in frames:
            file.write(b"FRAME\n" + frame.astype(np.uint8).tobytes())


def usage(process):
    """CPU milliseconds, and how often its threads went to sleep."""
    assert process.poll() is None, f"{process.args} has ended"
    cpu_clock = ~process.pid << 3 | 2  # what clock_getcpuclockid(3) gives on Linux
    threads = "".join(path.read_text() for path in Path(f"/proc/{process.pid}/task").glob("*/status"))
    sleeps = sum(map(int, re.findall(r"^voluntary_ctxt_switches:\s+(\d+)", threads, re.MULTILINE)))
    return np.array([1000 * time.clock_gettime(cpu_clock), sleeps])


def one_round(video, folder, settings):
    """For the daemon and then Motion: CPU milliseconds and wake-ups, for each frame."""
    config = folder / "motion.conf"
    config.write_text(MOTION_CONFIG.format(video=video, size=SIZE, fps=FPS, folder=folder))
    with Mosquitto(folder) as broker, Listener(broker, "+/+/status") as listener, ExitStack() as running:
        options = [f"--set={each}" for each in (f"state_dir={folder}", f"camera.source={video}", *settings)]
        ours = [sys.executable, "-m", "pidetect", "run", *broker.arguments, *options]
        processes = []
        for command in (ours, ["motion", "-n", "-c", config]):
            processes.append(running.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL)))
            running.callback(processes[-1].terminate)
        time.sleep(WARM_UP_SECONDS)
        before = [usage(process) for process in processes]
        time.sleep(MEASURED_SECONDS)
        used = [usage(process) - earlier for process, earlier in zip(processes, before, strict=True)]
        running.close()
        last = listener.wait_for("+/+/status", lambda status: status["health"] == "stopped")
    assert last["dropped"] < 0.02 * last["frames"], "the daemon skipped frames: the machine is too busy"
    return np.concatenate(used) / (MEASURED_SECONDS * FPS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="*", help="instead of the empty room and vtest.avi")
    parser.add_argument("--rounds", type=int, default=3, help="the median counts")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="for the daemon")
    arguments = parser.parse_args()
    if not shutil.which("motion"):
        sys.exit("Motion is not installed: apt install motion")
    scenes = {} if arguments.videos else {"an empty room": empty_room()}
    print_table(["for each frame", "daemon's ms", "its wake-ups", "Motion's ms", "its wake-ups", "CPU ratio"])
    for source in [*scenes, *(arguments.videos or [VTEST])]:
        with tempfile.TemporaryDirectory(dir="/dev/shm") as memory, tempfile.TemporaryDirectory() as folder:
            video = Path(memory, "video.y4m")
            write_y4m(video, scenes.get(source) or footage(source))
            rounds = [one_round(video, Path(folder), arguments.set) for _ in range(arguments.rounds)]
        ratio = statistics.median(ours / theirs for ours, _, theirs, _ in rounds)
        print_row(Path(source).name, *(f"{each:.2f}" for each in (*np.median(rounds, axis=0), ratio)))


if __name__ == "__main__":
    main()
