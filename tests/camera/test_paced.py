"""Recordings played as cameras, against a clock that the test moves."""

import cv2
import pytest

from pidetect.camera.base import CameraStalledError
from pidetect.camera.sources import open_camera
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


@pytest.fixture(scope="module", params=["folder", "raw.h264"])
def source(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("paced")
    if request.param != "folder":
        return str(encode_numbered(folder / request.param, "-pix_fmt", "yuv420p"))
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
    assert seen == [(number, number) for number in range(0, 20, 3)]


def test_a_loop_keeps_counting(clock, source):
    camera = open_camera(CameraSettings(source=source, fps=8, loop=True))
    frames = [camera.read(1) for _ in range(50)]
    assert [(f.index, f.clock, number_of(f)) for f in frames] == [(n, n / 8, n % 20) for n in range(50)]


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
