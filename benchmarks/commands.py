"""How long each command makes a person wait: `python -m benchmarks.commands`.

Each figure is wall time, from starting the process. The recordings are made from the mock camera.
"""

import os
import pty
import subprocess
import tempfile
import termios
import time
from functools import partial
from pathlib import Path
from statistics import median

import cv2

from benchmarks.tables import print_row, print_table
from pidetect.camera.mock import EMPTY_SECONDS, MockScene
from pidetect.camera.writer import ClipWriter
from pidetect.cli.main import COMMANDS
from pidetect.frame import Frame
from pidetect.settings.places import ROOT_VARIABLE
from tests.support.broker import Listener, Mosquitto
from tests.support.console import PIDETECT, running
from tests.support.coordinator import Coordinator, event, send_events, status

FPS = 15
SMALL = (320, 240, 10)
LARGE = (1280, 720, 40)
"""Width, height and seconds."""
TERMINALS = ((80, 24), (240, 67))
FLEETS = (3, 1000)
ROUNDS = 3
"""For what is quick, the best of so many counts."""


def seconds_for(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def wait_for(*words, rounds=1):
    run = partial(subprocess.run, [*PIDETECT, *map(str, words)], check=True, capture_output=True)
    return f"{min(seconds_for(run) for _ in range(rounds)):.2f} s"


def record(folder, width, height, seconds):
    """One video, labelled as in BMC, and sorted for `tune` beside its own quiet beginning."""
    scene = MockScene(width, height)
    motion, quiet, masks = folder / "motion", folder / "quiet", folder / "motion/masks"
    masks.mkdir(parents=True)
    quiet.mkdir()
    with ClipWriter(motion / "clip.mp4", FPS) as whole, ClipWriter(quiet / "clip.mp4", FPS) as beginning:
        for index in range(seconds * FPS):
            clock = index / FPS
            frame = Frame(index, clock, clock, scene.planes(clock))
            whole.write(frame)
            if clock < EMPTY_SECONDS:
                beginning.write(frame)
            cv2.imwrite(str(masks / f"{index + 1}.png"), scene.mask(clock))
    return folder


def time_recordings(folder):
    recordings = [record(folder / str(size[0]), *size) for size in (SMALL, LARGE)]
    commands = {
        "`replay`": lambda at: ("replay", at / "motion/clip.mp4"),
        "`replay --overlay`": lambda at: ("replay", at / "motion/clip.mp4", "--overlay", at / "seen.mp4"),
        "`eval`": lambda at: ("eval", at / "motion"),
        "`tune`, on sorted clips": lambda at: ("tune", at),
        "`tune`, on a labelled video": lambda at: ("tune", at / "motion"),
    }
    print_table([f"on a recording at {FPS} fps", *("{}x{}, {} s".format(*size) for size in (SMALL, LARGE))])
    for name, words in commands.items():
        print_row(name, *(wait_for(*words(each)) for each in recordings))


def first_picture_of_watch(columns, rows):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (rows, columns))
    with subprocess.Popen([*PIDETECT, "watch"], stdin=terminal, stdout=terminal) as watch:
        os.close(terminal)
        shown = b""
        while "▀".encode() not in shown:
            shown += os.read(screen, 1 << 16)
        watch.kill()
    os.close(screen)


def time_start_up(folder, broker):
    print_table(["command", "wait"])
    print_row("`pidetect --help`", wait_for("--help", rounds=ROUNDS))
    names = [name for group in COMMANDS.values() for name in group]
    waits = sorted((wait_for(name, "--help", rounds=ROUNDS), name) for name in names)
    for rank, (wait, name) in (("quickest", waits[0]), ("slowest", waits[-1])):
        print_row(f"`{name} --help`, the {rank} of {len(names)} to load", wait)
    with running(*broker.arguments, "--set", "camera.source=mock"):
        print_row("`status`", wait_for("status", rounds=ROUNDS))
        print_row("`snapshot`", wait_for("snapshot", folder / "snapshot.jpg", rounds=ROUNDS))
        for size in TERMINALS:
            seconds = min(seconds_for(partial(first_picture_of_watch, *size)) for _ in range(ROUNDS))
            print_row("`watch`, to its first picture at {}x{}".format(*size), f"{seconds:.2f} s")
    print_row("`config show`", wait_for("config", "show", rounds=ROUNDS))
    print_row("`forget`", wait_for("forget", "porch", *broker.arguments))
    print_row("`bench`", wait_for("bench"))


def time_api(folder, broker):
    paths = ("/api/cameras", "/api/events?limit=1000", "/api/events.csv")
    print_table(["cameras, with an event each", "`coordinator`, to its address", *(f"`{p}`" for p in paths)])
    for cameras in FLEETS:
        coordinator = Coordinator(broker, folder / f"fleet{cameras}", f"mqtt.prefix=fleet{cameras}")
        start = time.perf_counter()
        with coordinator, Listener(broker, "none") as client:
            started = time.perf_counter() - start
            for name in map("camera{}".format, range(cameras)):
                client.publish(f"fleet{cameras}/{name}/status", status(name))
                send_events(client, [event(1, name)], f"fleet{cameras}")
            coordinator.wait_for_health(stored_events=cameras)
            answers = [
                median(seconds_for(partial(coordinator.fetch, path)) for _ in range(ROUNDS)) for path in paths
            ]
        print_row(f"{cameras:,}", f"{started:.2f} s", *(f"{1000 * each:.0f} ms" for each in answers))


def main():
    with tempfile.TemporaryDirectory() as name, Mosquitto(name) as broker:
        # This machine's own settings and daemon stay out of it.
        os.environ.update(dict.fromkeys((ROOT_VARIABLE, "XDG_STATE_HOME", "XDG_RUNTIME_DIR"), name))
        time_start_up(Path(name), broker)
        time_recordings(Path(name))
        time_api(Path(name), broker)


if __name__ == "__main__":
    main()
