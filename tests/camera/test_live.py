"""Network cameras, against servers on loopback."""

import socket
import threading
import time
import traceback
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import pairwise

import cv2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pidetect.camera.base import CameraStalledError
from pidetect.camera.live import CaptureClock
from pidetect.camera.sources import open_camera, open_recording
from pidetect.errors import CameraError
from pidetect.settings.camera import CameraSettings
from tests.support.rtsp import RtspCamera
from tests.support.videos import encode_numbered, number_of, numbered_image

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
    with rtsp(server.port, fps=100) as camera:
        last = camera.read(PATIENCE)
        while (frame := camera.read(PATIENCE)).index <= last.index + 3:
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


@given(st.lists(st.floats(0, 0.5), min_size=1, max_size=30))
def test_timestamps_undo_the_networks_jitter(delays):
    clock, arrival = CaptureClock(), 0
    for number, delay in enumerate([0, *delays]):
        arrival = max(arrival, 100 + number / 10 + delay)
        assert clock.place(7 + number / 10, arrival) == pytest.approx(100 + number / 10, abs=0.005)


@given(st.lists(st.none() | st.floats(-1e6, 1e6), max_size=30))
def test_no_timestamps_can_stop_the_clock_or_take_it_far_from_arrival(timestamps):
    clock, last = CaptureClock(), 0
    for arrival, timestamp in enumerate(timestamps, 100):
        placed = clock.place(timestamp, arrival)
        assert max(last, arrival - 2) <= placed <= arrival
        last = placed


def test_a_stream_is_timed_by_its_timestamps(server):
    server.burst = 10  # The frames of a tenth of a second arrive together.
    with rtsp(server.port, fps=1000) as camera:
        last = camera.read(PATIENCE)

        def is_on_time():
            nonlocal last
            before, last = last, camera.read(PATIENCE)
            return last.clock - before.clock == pytest.approx((last.index - before.index) / 100, rel=0.002)

        assert any(is_on_time() for _ in range(200))


def test_motion_jpeg_over_http_is_timed_on_arrival():
    jpeg = cv2.imencode(".jpg", numbered_image(9))[1].tobytes()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with suppress(ConnectionError):
                self.wfile.write(
                    b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=b\r\n\r\n"
                )
                while True:
                    heading = f"--b\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                    self.wfile.write(heading.encode() + jpeg + b"\r\n")
                    time.sleep(0.1)  # FFmpeg would say that they are 0.04 s apart.

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with open_camera(CameraSettings(source=f"http://127.0.0.1:{server.server_port}/")) as camera:
            frames = [camera.read(PATIENCE) for _ in range(6)]
    assert number_of(frames[-1]) == 9
    assert all(b.clock - a.clock != pytest.approx(0.04, rel=0.002) for a, b in pairwise(frames))
