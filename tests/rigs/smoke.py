"""Runs an installed pidetect, given as a command, and compares what it sees with this checkout."""

import subprocess
import sys
import tempfile
from pathlib import Path

import pycocotools.mask

from tests.support.broker import Listener, Mosquitto

EMULATED_SECONDS = 300
SMALL = ["--set", "name=smoke", "--set", "camera.width=320", "--set", "camera.fps=5"]


DIGEST = """
import hashlib, pidetect
from pidetect.camera.mock import MockScene

scene = MockScene(330, 240)
for mode in ("auto", "lfbbm+", "pbas"):
    detector, digest = pidetect.Detector(mode, fps=15), hashlib.sha256()
    for index in range(100):
        result = detector.process_yuv420(*scene.planes(index / 15))
        for array in (result.keypoints, result.foreground, result.mask):
            digest.update(array.tobytes())
    print(mode, result.foreground.sum(), digest.hexdigest())
"""


def compare(what, installed, checkout, arguments, folder):
    found = subprocess.check_output([*installed, *arguments], cwd=folder, text=True)
    expected = subprocess.check_output([*checkout, *arguments], text=True)
    assert found
    assert found == expected, f"\n{found}instead of\n{expected}"
    print(f"{what}: the same as this checkout's")


def check_video(installed, folder):
    """The file's name is relative, since the command may run in another root."""
    tiny = ["--set", "camera.width=160", "--set", "camera.fps=2"]
    subprocess.check_output([*installed, "replay", "mock", "--overlay", "smoke.mp4", *tiny], cwd=folder)
    assert "120 of 160x120" in subprocess.check_output(
        [*installed, "replay", "smoke.mp4"], cwd=folder, text=True
    )
    print("video: written as H.264, and read back")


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


*launcher, command = sys.argv[1:]
with tempfile.TemporaryDirectory() as scratch:
    python = [*launcher, Path(command).with_name("python")]
    compare("keypoints and masks", python, [sys.executable], ["-c", DIGEST], scratch)
    replay = ["replay", "mock", "--json", *SMALL]
    compare("events", [*launcher, command], [sys.executable, "-m", "pidetect"], replay, scratch)
    check_video([*launcher, command], scratch)
    check_daemon([*launcher, command], scratch)
