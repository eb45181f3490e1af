"""How a real Pi's memory, start-up and camera algorithms behave, through the real picamera2."""

import builtins
import fcntl
import importlib
import json
import os
import sys

import pytest

from pidetect.camera.sources import open_camera
from pidetect.errors import CameraError
from pidetect.node import feed
from pidetect.settings.camera import CameraSettings
from tests.support.pi import VERSIONS, fake_pi

pytestmark = pytest.mark.filterwarnings("ignore:setDaemon:DeprecationWarning")


@pytest.fixture(params=VERSIONS)
def board(request, tmp_path, monkeypatch):
    """picamera2 looks for libcamera's files in the home folder too, so they are there."""
    monkeypatch.setenv("HOME", str(tmp_path))
    for isp in ("vc4", "pisp"):
        files = {
            f"libcamera/pipeline/rpi/{isp}/data/rpi_apps.yaml": "",
            f"ipa/rpi/{isp}/data/imx219_noir.json": json.dumps({"algorithms": ["grey world"]}),
        }
        for name, text in files.items():
            path = tmp_path / "libcamera/src" / name
            path.parent.mkdir(parents=True)
            path.write_text(text)
    with fake_pi(request.param) as libcamera:
        yield libcamera.board


def open_and_close(**settings):
    open_camera(CameraSettings(**settings)).close()


def test_little_contiguous_memory_is_enough_and_too_little_is_explained(board):
    heap = importlib.import_module("fake_dma_heap")
    heap.install(cma_bytes=3_000_000)
    open_and_close()
    with pytest.raises(CameraError, match=r"contiguous memory \(CMA\).*camera\.width"):
        open_and_close(width=1920)


def test_a_pi_5_that_starts_before_its_devices_finds_the_camera_later(board, monkeypatch):
    cameras, board.cameras, board.isp = board.cameras, [], "pisp"
    with pytest.raises(CameraError, match="was not found"):
        open_and_close()

    def name_the_isp(_, request, capabilities):
        capabilities.card[:6] = b"pispbe"

    exists, open_file = os.path.exists, builtins.open
    monkeypatch.setattr(os.path, "exists", lambda path: path == "/dev/video20" or exists(path))
    monkeypatch.setattr(
        builtins,
        "open",
        lambda path, *a, **k: open_file(os.devnull if path == "/dev/video20" else path, *a, **k),
    )
    monkeypatch.setattr(fcntl, "ioctl", name_the_isp)
    board.cameras = cameras
    open_and_close()
    assert "/pisp/" in os.environ["LIBCAMERA_RPI_CONFIG_FILE"]


def test_libcameras_reason_for_a_failure_is_given_once(board, tmp_path, capfd):
    (tmp_path / "mine.json").write_text('{"version": 2}')
    for _ in range(2):
        with pytest.raises(CameraError, match=r"\(libcamera: Failed to load tuning data file\)$"):
            open_and_close(tuning_file=str(tmp_path / "mine.json"))
    board.cameras.clear()
    with pytest.raises(CameraError, match=r"camera\.source=mock$"):
        open_and_close()
    assert capfd.readouterr() == ("", "")


def test_libcameras_errors_are_logged_when_the_camera_stalls(board, caplog):
    board.cameras[0].stalled = True
    with open_camera(CameraSettings()) as camera:
        sys.modules["libcamera"].log_error("Camera frontend has timed out!")
        with pytest.raises(CameraError):
            camera.read(0.01)
    assert caplog.messages == ["libcamera: Camera frontend has timed out!"]


def test_a_tuning_file_is_found_by_name_and_can_be_changed(board):
    (sensor,) = board.cameras
    for name, tuning in (None, None), ("imx219_noir.json", {"algorithms": ["grey world"]}), (None, None):
        open_and_close(tuning_file=name)
        assert sensor.tuning == tuning
    with pytest.raises(CameraError, match=r"camera\.tuning_file.*imx291\.json"):
        open_and_close(tuning_file="imx291.json")


def test_a_lower_rate_lengthens_the_exposure(board):
    for fps, microseconds in (8, 120_000), (10, 100_000), (15, 66_666):
        open_and_close(fps=fps)
        assert board.cameras[0].longest_exposure == microseconds


def test_a_named_white_balance_is_held(board):
    (sensor,) = board.cameras
    open_and_close(white_balance="daylight")
    assert sensor.white_balance_under(3000) == sensor.white_balance_under(7500) == 6000
    open_and_close()
    assert sensor.white_balance_under(3000) == 3000


def test_no_control_outlives_its_setting(board, caplog):
    board.cameras = [sensor := sys.modules["libcamera"].Camera("imx708")]
    open_and_close()
    automatic = dict(sensor.values)
    open_and_close(
        exposure=0.01, gain=2, brightness=1, white_balance="cloudy", focus=3, flicker="60hz", fps=5
    )
    open_and_close()
    sensor.values.pop("AeFlickerPeriod")  # It is unused while the mode is off.
    assert (sensor.values, caplog.text) == (automatic, "")


def test_the_frames_that_are_dropped_at_the_start_are_no_stall(board, monkeypatch):
    board.cameras[0].startup_frames = 8
    for name in ("STALL_SECONDS", "FIRST_FRAME_SECONDS", "POLL_SECONDS"):
        monkeypatch.setattr(feed, name, 0.05)
    frames = feed.Feed(CameraSettings(fps=8), on_loss=lambda: pytest.fail("the camera was given up"))
    frames.start(keep_trying=False)
    try:
        while frames.read() is None:
            pass
    finally:
        frames.close()


def test_an_old_picamera2_is_refused(board, monkeypatch):
    monkeypatch.delattr(sys.modules["picamera2"].Picamera2, "cancel_all_and_flush")
    with pytest.raises(CameraError, match=r"0\.3\.20.*apt"):
        open_and_close()
