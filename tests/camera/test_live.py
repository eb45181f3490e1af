"""RTSP against a server on loopback, and USB against a stand-in for the device."""

import errno
import fcntl
import os
import socket
import time
import traceback

import cv2
import pytest

from pidetect.camera.base import CameraStalledError
from pidetect.camera.sources import open_camera, open_recording
from pidetect.errors import CameraError
from pidetect.settings.camera import CameraSettings
from tests.support.rtsp import RtspCamera
from tests.support.videos import encode_numbered, numbered_image

PATIENCE = 20
SECRET = "hunter2"


@pytest.fixture(scope="module")
def h264(tmp_path_factory):
    path = tmp_path_factory.mktemp("rtsp") / "stream.h264"
    options = ["-pix_fmt", "yuv420p", "-profile:v", "baseline", "-g", "5"]
    return encode_numbered(path, *options, fps=100, width=960, height=540).read_bytes()


@pytest.fixture
def server(h264):
    with RtspCamera(h264, fps=100, credentials=f"admin:{SECRET}") as camera:
        yield camera


def rtsp(port, password=SECRET, **settings):
    return open_camera(CameraSettings(source=f"rtsp://admin:{password}@127.0.0.1:{port}/live", **settings))


def drain(camera, timeout):
    while True:
        camera.read(timeout)


def assert_no_secret(error, capfd):
    assert SECRET not in "".join(traceback.format_exception(error.value))
    assert capfd.readouterr() == ("", "")


def test_a_stream_is_scaled_and_thinned_to_the_settings(server, capfd):
    with rtsp(server.port, fps=10) as camera:
        frames = [camera.read(PATIENCE) for _ in range(6)]
    assert (frames[0].width, frames[0].height) == (640, 360)
    assert frames[-1].clock - frames[0].clock >= (frames[-1].index - frames[0].index - 1) / 10
    assert SECRET not in camera.description
    assert capfd.readouterr() == ("", "")


def test_a_slow_reader_gets_the_newest_frame(server):
    deadline = time.monotonic() + PATIENCE
    with rtsp(server.port, fps=100) as camera:
        last = camera.read(PATIENCE)
        while (frame := camera.read(PATIENCE)).index <= last.index + 3:
            assert time.monotonic() < deadline
            last = frame
            time.sleep(0.2)


def test_a_stream_that_freezes_stalls_and_one_that_ends_is_lost(server):
    with rtsp(server.port) as camera:
        server.frozen = True
        with pytest.raises(CameraStalledError):
            drain(camera, 0.3)
        server.frozen = False
        camera.read(PATIENCE)
        server.unplugged = True
        with pytest.raises(CameraError, match="was lost"):
            drain(camera, PATIENCE)


def test_a_password_may_hold_any_character(h264):
    with (
        RtspCamera(h264, fps=100, credentials="admin:p@ss/w#rd:!") as server,
        rtsp(server.port, password="p@ss%2Fw%23rd:!") as camera,
    ):
        assert camera.read(PATIENCE).width == 640


def test_a_wrong_password_is_named_but_not_shown(server, capfd):
    with pytest.raises(CameraError, match="check the user name, password and path") as error:
        rtsp(server.port, password=SECRET + "x")
    assert_no_secret(error, capfd)


def test_an_absent_camera_cannot_be_reached(capfd):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(CameraError, match=r"cannot be reached.*refused") as error:
            rtsp(reserved.getsockname()[1])
    assert_no_secret(error, capfd)


@pytest.mark.parametrize(
    "template",
    [
        "rtsp://admin:{}/x@127.0.0.1/live",
        "rtsp://admin:12#{}@127.0.0.1/live",
        "rtsp://admin:[{}]@127.0.0.1/live",
        "rtsp://admin:{}",
        "rtsp://127.0.0.1/live?password=a@{}",
        "rtps://admin:{}@127.0.0.1/live",
        "rtsp:/admin:{}@127.0.0.1/live",
        "admin:{}@127.0.0.1/live",
    ],
)
@pytest.mark.parametrize("opener", [open_camera, open_recording])
def test_a_mistyped_url_never_shows_its_password(template, opener, capfd):
    with pytest.raises(CameraError, match=r"not a URL|not a recording") as error:
        opener(CameraSettings(source=template.format(SECRET)))
    assert_no_secret(error, capfd)


class Webcam:
    """Offers 640x480 and 1280x720, as `cv2.VideoCapture` shows a device."""

    def __init__(self):
        self.size = (640, 480)
        self.released = False

    def isOpened(self):  # noqa: N802
        return True

    def get(self, key):
        return float(self.size[key == cv2.CAP_PROP_FRAME_HEIGHT])

    def set(self, key, value):
        if key == cv2.CAP_PROP_FRAME_WIDTH:
            self.size = (1280, 720) if value > 640 else (640, 480)

    def grab(self):
        time.sleep(0.01)
        return True

    def retrieve(self):
        image = numbered_image(0, *self.size)
        image[:, :100] = 255
        return True, image

    def release(self):
        self.released = True


@pytest.mark.parametrize(("width", "size"), [(None, (640, 480)), (320, (320, 240)), (960, (960, 540))])
def test_a_webcam_gives_the_size_and_flip_asked_for(monkeypatch, width, size):
    webcam = Webcam()
    monkeypatch.setattr(fcntl, "ioctl", lambda *_: 0)
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: webcam)
    monkeypatch.setattr("pidetect.camera.live.CLOSE_SECONDS", PATIENCE)
    with open_camera(CameraSettings(source=os.devnull, width=width, hflip=True)) as camera:
        frame = camera.read(PATIENCE)
    assert (frame.width, frame.height) == size
    assert (frame.grey()[0, 0], frame.grey()[0, -1]) == (0, 255)
    assert webcam.released


@pytest.mark.parametrize(
    ("source", "message"), [("/dev/video9999", "does not exist: plug"), (os.devnull, "is not a camera")]
)
def test_a_device_that_is_no_camera(source, message):
    with pytest.raises(CameraError, match=message):
        open_camera(CameraSettings(source=source))


@pytest.mark.parametrize(("code", "remedy"), [(errno.EBUSY, "stop that program"), (errno.EACCES, "usermod")])
def test_a_webcam_that_refuses(monkeypatch, code, remedy):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "ioctl", refuse)
    with pytest.raises(CameraError, match=remedy):
        open_camera(CameraSettings(source=os.devnull))
