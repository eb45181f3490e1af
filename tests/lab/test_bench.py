import json
import subprocess
import sys

import pytest

from pidetect.detect import pbas
from pidetect.lab.bench import time_mode
from pidetect.settings.camera import CameraSettings
from pidetect.settings.detector import DetectorSettings


def bench(*arguments):
    return subprocess.run(
        [
            sys.executable,
            "-m",
            "pidetect",
            "bench",
            "--set=camera.width=96",
            "--set=camera.fps=200",
            *arguments,
        ],
        capture_output=True,
        text=True,
    )


def test_every_mode_is_timed_beside_mog2():
    report = json.loads(bench("--size", "96x64", "--json").stdout)
    timings, load = report["timings"], report["load"]
    assert (load["mode"], load["width"], load["height"], load["fps"]) == ("auto", 96, 72, 200)
    assert load["idle_percent"] > 0 and load["busy_percent"] > 0
    names = ["auto", "lfbbm+", "pbas", "lfbbm", "mog", "framediff", "OpenCV's MOG2"]
    assert [(t["name"], t["width"], t["height"]) for t in timings] == [(name, 96, 64) for name in names]
    assert all(t["fps"] * t["frame_ms"] == pytest.approx(500) for t in timings)


def test_the_table_has_a_row_for_each_size_and_mode():
    rows = [
        line.split()[:2] for line in bench("--size", "64x48, 96X64", "--mode", "pbas").stdout.splitlines()
    ]
    assert [row[0] for row in rows if row[1:] == ["pbas"]] == ["64x48", "96x64"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--size", "big"], "640x480"),
        (["--size", "9x9"], "width"),
        (["--mode", "vibe"], "vibe"),
        (["x.mp4"], "x.mp4"),
    ],
)
def test_a_mistake_is_named(arguments, cause):
    outcome = bench(*arguments)
    assert outcome.returncode and cause in outcome.stderr and "Traceback" not in outcome.stderr


def test_a_mode_that_does_not_fit_in_memory_says_so(monkeypatch):
    monkeypatch.setattr(pbas, "MEMORY_SHARE", 1e-9)
    timing = time_mode(CameraSettings(source="mock", width=320, height=240), DetectorSettings(mode="pbas"))
    assert timing.fps is None
    assert "pbas needs 25 MB" in timing.refusal
