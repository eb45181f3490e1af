"""The whole daemon, through Mosquitto: its CPU for a frame, its start-up, and its bytes on the wire.

    python -m benchmarks.daemon

The daemon's camera plays decoded frames from memory, and every thread's CPU time counts. The peer, CNT
and FAST alone, runs in the venv that benchmarks/with_peers.sh makes. They take turns; the best round counts.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from benchmarks.contenders import VTEST, clip
from benchmarks.daemon_contenders import WARM_UP
from benchmarks.tables import print_table
from tests.support.broker import Listener, Mosquitto

REPO = Path(__file__).parents[1]
PEER_PYTHON = Path(os.environ.get("PIDETECT_PEERS", REPO / "build/peers"), "bin/python")
SIZE, LENGTH = (640, 480), 400
ROUNDS, STARTS = 5, 7
PACED_FPS = 60
MOCK_SECONDS = 27
"""Everything in the mock's street passes once."""


def options(broker, *settings):
    return [*broker.arguments, f"--set=state_dir={broker.folder}", *(f"--set={each}" for each in settings)]


def milliseconds(python, *arguments):
    command = [python, "-m", "benchmarks.daemon_contenders", *map(str, arguments)]
    return float(subprocess.run(command, cwd=REPO, check=True, capture_output=True).stdout)


def cpu_rows(broker, sent):
    frames = broker.folder / "frames.npy"
    np.save(
        frames, [cv2.cvtColor(frame, cv2.COLOR_BGR2YUV_I420) for frame in clip(VTEST, SIZE, LENGTH, True)]
    )
    for layout, fps in ("grey", 0), ("YUV420", 0), ("YUV420", PACED_FPS):
        ours, theirs = [], []
        for _ in range(2 if fps else ROUNDS):
            with Listener(broker, "+/+/foreground") as listener:
                ours.append(milliseconds(sys.executable, "daemon", frames, layout, fps, *options(broker)))
            theirs.append(milliseconds(PEER_PYTHON, "peer", frames, layout, fps))
        sent[:] = [each for each in listener.heard if each.value["frame"] >= WARM_UP][:-1]
        pace = f"at {fps} fps" if fps else "back to back"
        share = f"{len(sent) / (LENGTH - WARM_UP):.0%}"
        best, peer = min(ours), min(theirs)
        yield f"{layout}, {pace}", share, f"{best:.3f}", f"{peer:.3f}", f"{peer / best:.2f}"


def run_mock(broker, seconds):
    """Seconds until `online`, peak resident megabytes, and what it published."""
    command = [sys.executable, "-m", "pidetect", "run", *options(broker, "camera.source=mock")]
    with Listener(broker) as listener:
        began = time.monotonic()
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as daemon:
            listener.wait_for("+/+/availability", "online")
            time.sleep(seconds)
            peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{daemon.pid}/status").read_text())
            heard = [each for each in listener.heard if not each.retained]
            daemon.terminate()
    online = next(each.at for each in heard if each.payload == b"online")
    return online - began, int(peak[1]) * 1024 / 1e6, heard


def size_row(name, messages):
    sizes = [len(each.payload) for each in messages]
    return name, f"{statistics.median(sizes):.0f}", f"{max(sizes)}"


def main():
    if not PEER_PYTHON.exists():
        sys.exit("run `benchmarks/with_peers.sh detector` first: it installs the peers")
    with tempfile.TemporaryDirectory() as folder, Mosquitto(folder) as broker:
        vtest = []
        heading = "vtest, 640x480", "frames published", "daemon's ms", "CNT and FAST's ms", "times as fast"
        print_table(heading, cpu_rows(broker, vtest))

        online = statistics.median(run_mock(broker, 0)[0] for _ in range(STARTS))
        _, peak, heard = run_mock(broker, MOCK_SECONDS)
        rate = sum(len(each.topic) + len(each.payload) for each in heard) / MOCK_SECONDS / 1000
        heading = "seconds to `online` (median)", "peak resident MB", "kB a second"
        print_table(
            ("", *heading), [("the mock at its defaults", f"{online:.2f}", f"{peak:.1f}", f"{rate:.1f}")]
        )

        def of(kind):
            return [each for each in heard if each.topic.endswith(kind)]

        rows = [size_row("`foreground`, vtest", vtest), size_row("`foreground`, the mock", of("foreground"))]
        print_table(
            ("message", "median bytes", "most"),
            rows + [size_row(f"`{k}`", of(k)) for k in ("event", "track", "status")],
        )


if __name__ == "__main__":
    main()
