"""The daemon's start-up, memory and bytes on the wire, through Mosquitto: `python -m benchmarks.daemon`."""

import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.contenders import VTEST
from benchmarks.tables import print_table
from tests.support.broker import Listener, Mosquitto

STARTS = 7
SECONDS = 27
"""Everything in the mock's street passes once."""
MOCK = ["camera.source=mock"]
VTEST_AT_VGA = [f"camera.source={VTEST}", "camera.width=640", "camera.height=480"]


def run_daemon(broker, settings, seconds):
    """Seconds until `online`, peak resident megabytes, and what it published."""
    options = [f"--set={each}" for each in (f"state_dir={broker.folder}", *settings)]
    command = [sys.executable, "-m", "pidetect", "run", *broker.arguments, *options]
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


def size_row(kind, source, heard):
    sizes = [len(each.payload) for each in heard if each.topic.endswith(kind)]
    return f"`{kind}`, {source}", f"{statistics.median(sizes):.0f}", f"{max(sizes)}"


def main():
    with tempfile.TemporaryDirectory() as folder, Mosquitto(folder) as broker:
        online = statistics.median(run_daemon(broker, MOCK, 0)[0] for _ in range(STARTS))
        _, peak, mock = run_daemon(broker, MOCK, SECONDS)
        _, _, vtest = run_daemon(broker, VTEST_AT_VGA, SECONDS)
    rate = sum(len(each.topic) + len(each.payload) for each in mock) / SECONDS / 1000
    heading = "", "seconds to `online` (median)", "peak resident MB", "kB a second"
    print_table(heading, [("the mock at its defaults", f"{online:.2f}", f"{peak:.1f}", f"{rate:.1f}")])
    rows = [size_row(kind, "the mock", mock) for kind in ("foreground", "event", "track", "status")]
    print_table(("message", "median bytes", "most"), [size_row("foreground", "vtest", vtest), *rows])


if __name__ == "__main__":
    main()
