"""Recordings played as cameras, against a clock that the test moves."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

from pidetect.camera.base import CameraStalledError
from pidetect.camera.sources import open_camera
from pidetect.camera.writer import ClipWriter
from pidetect.frame import Frame
from pidetect.settings.camera import CameraSettings
from tests.support.videos import encode_numbered, number_of, numbered_image


class Clock:
    now = 64.0
    unix_offset = 1.8e9

    def monotonic(self):
        return self.now

    def time(self):
        return self.now + self.unix_offset

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr("pidetect.camera.paced.time", clock := Clock())
    return clock


@pytest.fixture(scope="module", params=["folder", "raw.h264", "raw.y4m"])
def source(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("paced")
    if request.param != "folder":
        return str(encode_numbered(folder / request.param, "-pix_fmt", "yuvj420p"))
    for number in range(20):
        cv2.imwrite(str(folder / f"{number}.png"), numbered_image(number))
    return str(folder)


def test_a_quick_reader_gets_every_frame_on_time(clock, source):
    camera = open_camera(CameraSettings(source=source, fps=8))
    clock.sleep(5)  # Playing waits for the first read.
    start = clock.time()
    frames = [(number_of(frame), frame.time - start) for frame in iter(lambda: camera.read(1), None)]
    assert frames == [(number, number / 8) for number in range(20)]


def test_frames_three_times_too_fast_are_dropped_and_counted(clock, source):
    camera = open_camera(CameraSettings(source=source, fps=8))
    seen = []
    while frame := camera.read(1):
        seen.append((frame.index, number_of(frame)))
        clock.sleep(3 / 8)
    assert seen == [(number, number) for number in [*range(0, 20, 3), 19]]


def test_a_loop_keeps_counting(clock, source):
    camera = open_camera(CameraSettings(source=source, fps=8, loop=True))
    frames = [camera.read(1) for _ in range(50)]
    assert [(f.index, f.clock, number_of(f)) for f in frames] == [(n, n / 8, n % 20) for n in range(50)]


def test_an_uneven_video_is_played_by_its_timestamps(clock, tmp_path):
    clocks = [0, 0.125, 0.25, 7, 7.125]
    with ClipWriter(tmp_path / "a.mp4", 8) as writer:
        for number, seconds in enumerate(clocks):
            writer.write(Frame(number, seconds, seconds, (numbered_image(number),)))
    camera, start = open_camera(CameraSettings(source=str(tmp_path / "a.mp4"))), clock.now
    seen = [(clock.now - start, camera.frame_interval) for _ in iter(lambda: camera.read(10), None)]
    assert np.array(seen) == pytest.approx(np.column_stack([clocks, [0.125, 0.125, 6.75, 0.125, 0]]))


def test_raw_yuv420_needs_no_decoder_and_no_thread(tmp_path):
    program = (
        "import sys, threading; from pidetect.camera.sources import CameraSettings, open_camera\n"
        "camera = open_camera(CameraSettings(source=sys.argv[1])); camera.read(1)\n"
        "assert not {'av', 'cv2'} & sys.modules.keys() and threading.active_count() == 1"
    )
    path = encode_numbered(tmp_path / "a.y4m", "-pix_fmt", "yuv420p")
    subprocess.run([sys.executable, "-c", program, path], check=True)


def test_a_step_of_the_wall_clock_changes_only_the_unix_time(clock):
    camera = open_camera(CameraSettings(source="mock", fps=8))
    first = camera.read(1)
    clock.unix_offset -= 10
    second = camera.read(1)
    assert (second.index, second.clock - first.clock, second.time - first.time) == (1, 0.125, -9.875)


def test_a_short_time_out_loses_no_frame(clock):
    camera = open_camera(CameraSettings(source="mock", fps=1))
    camera.read(0.75)
    with pytest.raises(CameraStalledError):
        camera.read(0.75)
    assert camera.read(0.75).index == 1
