"""Runs an installed pidetect, given as a command, and compares what it sees with this checkout."""

import subprocess
import sys
import tempfile
from pathlib import Path

import pycocotools.mask

from tests.support.broker import Listener, Mosquitto

EMULATED_SECONDS = 300
SMALL = ["--set", "name=smoke", "--set", "camera.width=320", "--set", "camera.fps=5"]


def replay(command, mode, folder):
    arguments = ["replay", "mock", "--json", *SMALL, "--set", f"detector.mode={mode}"]
    return subprocess.check_output([*command, *arguments], cwd=folder, text=True).splitlines()


def check_replay(installed, mode, folder):
    events = replay(installed, mode, folder)
    assert events
    expected = replay([sys.executable, "-m", "pidetect"], mode, Path.cwd())
    assert events == expected, "\n".join([*events, "instead of", *expected])
    print(f"{mode}: the same {len(events)} events as this checkout")


def check_daemon(installed, folder):
    with Mosquitto(folder) as broker, Listener(broker) as listener:
        settings = [*SMALL, "--set", "camera.source=mock", "--set", f"state_dir={folder}/state"]
        with subprocess.Popen([*installed, "run", *settings, *broker.arguments], cwd=folder) as daemon:
            try:
                seen = listener.wait_for("+/smoke/foreground", lambda m: m["keypoints"], EMULATED_SECONDS)
                listener.wait_for("+/smoke/event", timeout=EMULATED_SECONDS)
            finally:
                daemon.terminate()
    assert daemon.returncode == 0
    assert pycocotools.mask.decode(seen["mask"]).shape == (240, 320)
    print("run: published foreground and an event, and stopped cleanly")


with tempfile.TemporaryDirectory() as scratch:
    for detector_mode in ("auto", "lfbbm+", "pbas"):
        check_replay(sys.argv[1:], detector_mode, scratch)
    check_daemon(sys.argv[1:], scratch)
