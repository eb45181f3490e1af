"""USB cameras, against a stand-in for the device's driver and for OpenCV's capture of it."""

import errno
import fcntl
import os
import struct
import time

import cv2
import numpy as np
import pytest

from pidetect.camera import v4l2
from pidetect.camera.sources import open_camera
from pidetect.errors import CameraError
from pidetect.settings.camera import CameraSettings

PATIENCE = 20
YUYV, MJPEG, GREY = (int.from_bytes(name, "little") for name in (b"YUYV", b"MJPG", b"GREY"))

# Each format's sizes and their highest rates. USB 2 carries large pictures quickly only as JPEG.
WIDE = {
    YUYV: {(640, 480): 30, (320, 240): 30, (640, 360): 30, (1280, 720): 10, (1920, 1080): 5},
    MJPEG: {(640, 480): 30, (640, 360): 30, (1280, 720): 30, (1920, 1080): 30},
}
WIDE_ONLY_AS_JPEG = {YUYV: {(640, 480): 30}, MJPEG: {(640, 480): 30, (1280, 720): 30}}
SQUARISH = {YUYV: {(640, 480): 30, (640, 360): 30, (320, 240): 30}}
MONOCHROME = {GREY: {(640, 480): 30, (1280, 720): 30}}


class Webcam:
    """Like OpenCV, it opens at 640x480 in the first format. Its picture is white at the left."""

    def __init__(self, formats):
        self.formats = formats
        self.values = {cv2.CAP_PROP_FOURCC: next(iter(formats)), cv2.CAP_PROP_CONVERT_RGB: 1}
        self.values |= {cv2.CAP_PROP_FRAME_WIDTH: 640, cv2.CAP_PROP_FRAME_HEIGHT: 480}
        self.released = False
        self.grabbed = 0

    @property
    def mode(self):
        fourcc, width, height = map(
            self.values.get, (cv2.CAP_PROP_FOURCC, cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
        )
        return fourcc, min(
            self.formats[fourcc], key=lambda size: abs(size[0] - width) + abs(size[1] - height)
        )

    def ioctl(self, _, request, buffer):
        index, fourcc, width, height = struct.unpack_from("4I", buffer)
        try:
            if request == v4l2.VIDIOC_ENUM_FMT:
                struct.pack_into("I", buffer, 44, list(self.formats)[index])
            elif request == v4l2.VIDIOC_ENUM_FRAMESIZES:
                struct.pack_into("3I", buffer, 8, 1, *list(self.formats[fourcc])[index])
            elif request == v4l2.VIDIOC_ENUM_FRAMEINTERVALS:
                struct.pack_into("3I", buffer, 16, 1, 1, [self.formats[fourcc][width, height], 5][index])
        except IndexError:
            raise OSError(errno.EINVAL, "Invalid argument") from None

    def isOpened(self):  # noqa: N802
        return True

    def get(self, key):
        fourcc, (width, height) = self.mode
        actual = {
            cv2.CAP_PROP_FOURCC: fourcc,
            cv2.CAP_PROP_FRAME_WIDTH: width,
            cv2.CAP_PROP_FRAME_HEIGHT: height,
        }
        return float(actual[key])

    def set(self, key, value):
        self.values[key] = value

    def grab(self):
        time.sleep(0.01)
        self.grabbed += 1
        return True

    def retrieve(self):
        fourcc, (width, height) = self.mode
        grey = np.zeros((height, width), np.uint8)
        grey[:, : width // 4] = 255
        if self.values[cv2.CAP_PROP_CONVERT_RGB]:
            return True, np.dstack([grey] * 3)
        yuyv = np.dstack([grey.clip(16, 235), np.full_like(grey, 128)])
        data = (cv2.imencode(".jpg", grey)[1] if fourcc == MJPEG else yuyv).reshape(1, -1)
        return True, data[:, :99] if self.grabbed == 1 else data  # The first frame is often cut short.

    def release(self):
        self.released = True


@pytest.mark.parametrize(
    ("formats", "settings", "mode", "size"),
    [
        (WIDE, {}, (YUYV, (640, 360)), (640, 360)),
        (WIDE, {"width": 320}, (YUYV, (640, 360)), (320, 180)),
        (WIDE, {"width": 960}, (MJPEG, (1280, 720)), (960, 540)),
        (WIDE, {"width": 1280, "fps": 10}, (YUYV, (1280, 720)), (1280, 720)),
        (WIDE, {"width": 640, "height": 480}, (YUYV, (640, 480)), (640, 480)),
        (WIDE_ONLY_AS_JPEG, {}, (MJPEG, (1280, 720)), (640, 360)),
        (SQUARISH, {}, (YUYV, (640, 480)), (640, 480)),
        (MONOCHROME, {"width": 320}, (GREY, (640, 480)), (320, 240)),
    ],
)
def test_a_webcam_gives_its_whole_view_in_the_cheapest_mode(
    monkeypatch, capfd, formats, settings, mode, size
):
    webcam = Webcam(formats)
    monkeypatch.setattr(fcntl, "ioctl", webcam.ioctl)
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: webcam)
    monkeypatch.setattr("pidetect.camera.live.CLOSE_SECONDS", PATIENCE)
    with open_camera(CameraSettings(source=os.devnull, hflip=True, **settings)) as camera:
        frame = camera.read(PATIENCE)
    assert (webcam.mode, (frame.width, frame.height)) == (mode, size)
    assert [frame.grey()[0, 0], frame.grey()[0, -1]] == pytest.approx([0, 255], abs=1)
    assert (webcam.released, *capfd.readouterr()) == (True, "", "")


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
