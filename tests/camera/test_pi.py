"""The Pi camera, through the real picamera2."""

import gc
import importlib
import os
import selectors
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from pidetect.camera.base import CameraStalledError
from pidetect.camera.sources import open_camera
from pidetect.errors import CameraError
from pidetect.settings.camera import CameraSettings
from tests.support.broker import wait_until
from tests.support.pi import VERSIONS, fake_pi

PATIENCE = 20

pytestmark = [
    pytest.mark.filterwarnings("ignore:setDaemon:DeprecationWarning"),
    pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning"),
    pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning"),
]


@pytest.fixture(params=VERSIONS)
def libcamera(request):
    with fake_pi(request.param) as module:
        yield module


@pytest.fixture
def connect(libcamera):
    def connect(**traits):
        sensor = libcamera.Camera(**traits)
        libcamera.board.cameras[:] = [sensor]
        return sensor

    return connect


def pi(**settings):
    return open_camera(CameraSettings(**{"fps": 40} | settings))


def number_of(frame):
    return int(frame.planes[1][0, 0]) + 256 * int(frame.planes[2][0, 0])


def wait_for_exposures(sensor, count):
    target = sensor.exposed + count
    wait_until(lambda: sensor.exposed >= target, "the sensor's exposures")


def read_until_error(camera, timeout):
    for _ in range(10):  # A few frames were already on their way.
        camera.read(timeout)


def held():
    return len(list(Path("/proc/self/fd").iterdir())), threading.active_count()


@pytest.mark.parametrize(
    ("model", "size", "mode"),
    [
        ("imx219", (640, 480), (1640, 1232)),
        ("imx708", (640, 360), (2304, 1296)),
        ("ov5647", (640, 480), (1296, 972)),
    ],
)
def test_defaults_give_the_sensors_whole_view_and_shape(connect, model, size, mode):
    sensor = connect(model=model)
    with open_camera(CameraSettings()) as camera:
        frame = camera.read(PATIENCE)
    assert (frame.width, frame.height, frame.index) == (*size, 0)
    assert sensor.mode.size == mode
    assert sensor.values["FrameDurationLimits"] == (66667, 66667)
    assert model in camera.description


def test_a_large_picture_takes_a_mode_that_is_sharp_enough(connect):
    sensor = connect()
    with pi(width=1920, fps=10):
        assert sensor.mode.size == (3280, 2464)


def test_a_subsampled_mode_is_used_only_for_its_rate(connect):
    sensor = connect(model="ov5647")
    with pi(fps=60):
        assert sensor.mode.size == (640, 480)


def test_a_quarter_turn_keeps_the_whole_view(libcamera, connect):
    sensor = connect()
    with pi(rotate=90) as camera:
        frame = camera.read(PATIENCE)
    assert (frame.width, frame.height) == (480, 640)
    assert sensor.orientation is libcamera.Orientation.Rotate180Mirror  # Flipped top to bottom.
    assert (frame.grey()[0, 0], frame.grey()[-1, 0]) == (0, 255)


def test_a_rate_past_the_full_views_is_lowered_rather_than_cropped(connect, caplog):
    sensor = connect()
    with pi(fps=100) as camera:
        assert (sensor.mode.size, camera.fps) == ((1640, 1232), 42)
    assert "full view allows 42" in caplog.text


@pytest.mark.parametrize(("width", "alignment"), [(640, 64), (320, 128), (330, 64), (331, 64)])
def test_planes_are_full_range_and_free_of_padding(libcamera, connect, width, alignment):
    connect(alignment=alignment)
    with pi(width=width, height=240) as camera:
        frame = camera.read(PATIENCE)
        expected = libcamera.numbered_picture(number_of(frame), width & ~1, 240)
        for plane, wanted in zip(frame.planes, expected, strict=True):
            np.testing.assert_array_equal(plane, wanted)
            assert not plane.flags.owndata


def test_a_frame_stays_still_until_the_next_read_and_then_the_newest_wins(connect):
    sensor = connect()
    with pi() as camera:
        first = camera.read(PATIENCE)
        number = number_of(first)
        wait_for_exposures(sensor, 12)
        assert number_of(first) == number
        later = camera.read(PATIENCE)
        assert number_of(later) > number + 1
        assert later.index - first.index == number_of(later) - number


def test_times_are_the_sensors(connect):
    connect()
    before = time.time()
    with pi() as camera:
        first, second = camera.read(PATIENCE).copy(), camera.read(PATIENCE).copy()
    assert second.clock - first.clock == pytest.approx((number_of(second) - number_of(first)) / 40, abs=1e-6)
    assert before < first.time < time.time()


def test_frames_without_metadata_are_timed_on_arrival(connect):
    connect(timestamps=False)
    with pi() as camera:
        before = time.monotonic()
        first, second = camera.read(PATIENCE), camera.read(PATIENCE)
    assert before < first.clock < second.clock < time.monotonic()
    assert second.index > first.index


def test_settings_reach_libcamera(libcamera, connect):
    sensor = connect(model="imx708")
    wishes = {"exposure": 0.01, "gain": 2, "brightness": -1, "white_balance": "cloudy", "flicker": "50hz"}
    with pi(hflip=True, vflip=True, focus=4, **wishes):
        assert sensor.orientation is libcamera.Orientation.Rotate180
    expected = {"ExposureTime": 10_000, "AnalogueGain": 2, "ExposureValue": -1, "AwbMode": 6}
    expected |= {"AfMode": 0, "LensPosition": 0.25, "AeFlickerMode": 1, "AeFlickerPeriod": 10_000}
    assert expected.items() <= sensor.values.items()


def test_focus_on_a_fixed_lens_is_a_warning(connect, caplog):
    connect()
    with pi(focus=2) as camera:
        camera.read(PATIENCE)
    assert "cannot set camera.focus" in caplog.text


def test_an_exposure_longer_than_a_frame_is_refused():
    with pytest.raises(ValueError, match="does not fit in a frame at 15 fps"):
        CameraSettings(exposure=0.1)


def test_a_second_camera_is_picked_by_number(libcamera):
    libcamera.board.cameras.append(libcamera.Camera("imx708", "/base/i2c@0/sensor@1a"))
    with pi() as first, pi(source="pi:1") as second:
        assert (first.read(PATIENCE).height, second.read(PATIENCE).height) == (480, 360)


def test_stalls_time_out_and_cost_no_buffers(connect):
    sensor = connect()
    with pi() as camera:
        for _ in range(6):  # More stalls than there are buffers.
            sensor.stalled = True
            with pytest.raises(CameraStalledError, match=r"no frame for 0\.05 s: check its cable"):
                read_until_error(camera, 0.05)
            sensor.stalled = False
            camera.read(PATIENCE)


def test_a_stalled_camera_closes_and_reopens(connect):
    sensor = connect(stalled=True)
    with pi() as camera, pytest.raises(CameraStalledError):
        camera.read(0.05)
    sensor.stalled = False
    with pi() as camera:
        assert camera.read(PATIENCE).index == 0


def test_a_camera_that_vanishes_is_an_error_and_can_come_back(connect):
    sensor = connect()
    with pi() as camera:
        camera.read(PATIENCE)
        sensor.vanished = True
        with pytest.raises(CameraError, match="No such device"):
            read_until_error(camera, PATIENCE)
    sensor.vanished = False
    with pi() as camera:
        camera.read(PATIENCE)


def test_a_missing_camera(libcamera):
    with pytest.raises(CameraError, match=r"camera 1 was not found \(1 connected\).*rpicam-hello"):
        pi(source="pi:1")
    libcamera.board.cameras.clear()
    with pytest.raises(CameraError, match=r"camera 0 was not found \(0 connected\)"):
        pi()


def test_retrying_a_busy_camera_leaks_nothing_and_ends_well(connect):
    def retry(times):
        for _ in range(times):
            with pytest.raises(CameraError, match=r"in use by another program.*systemctl stop"):
                pi()
        return held()[0]

    sensor = connect(busy=True)
    assert retry(3) >= retry(5)
    sensor.busy = False
    with pi() as camera:
        camera.read(PATIENCE)


def test_a_camera_that_may_not_be_opened(connect, monkeypatch, tmp_path):
    connect()
    (tmp_path / "media0").touch()
    monkeypatch.setattr(importlib.import_module("pidetect.camera.pi"), "DEVICES", tmp_path)
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # Root may open anything.
    with pytest.raises(CameraError, match=r"media0 was denied.*usermod -aG video"):
        pi()


def test_a_webcam_is_sent_to_its_device(connect):
    sensor = connect(only_format="YUYV")
    with pytest.raises(CameraError, match="/dev/videoN"):
        pi()
    assert not sensor.busy


def test_without_picamera2_the_message_offers_the_mock(monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", None)
    with pytest.raises(CameraError, match=r"picamera2 cannot be imported.*camera\.source=mock"):
        pi()


def test_reopening_200_times_holds_nothing_more(monkeypatch):
    def reopen(times):
        for _ in range(times):
            with pi(width=64) as camera:
                frame = camera.read(PATIENCE)  # It outlives the camera, as the daemon's does.
        assert frame.planes[0][0, -1] == 255

    with fake_pi(VERSIONS[-1]):
        # Closing waits out two of picamera2's polls, of 0.2 s each.
        select = selectors.DefaultSelector.select
        monkeypatch.setattr(selectors.DefaultSelector, "select", lambda self, timeout: select(self, 0.002))
        reopen(2)
        gc.freeze()  # Or each close would sift through all of pytest's objects.
        try:
            before, blocks = held(), sys.getallocatedblocks()
            reopen(200)
            assert all(now <= then for now, then in zip(held(), before, strict=True))
            assert sys.getallocatedblocks() - blocks < 2000
        finally:
            gc.unfreeze()
