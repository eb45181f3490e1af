"""Opens a USB camera, or any other Video4Linux device."""

from typing import cast

import av
import cv2
import numpy as np

from pidetect.arrays import Image
from pidetect.camera import v4l2
from pidetect.camera.decoder import YuvConverter, decode_packet
from pidetect.camera.live import LiveCapture, LiveFrames
from pidetect.camera.shape import wanted_size
from pidetect.errors import CameraError
from pidetect.frame import Planes
from pidetect.settings.camera import CAMERA_FPS, CAMERA_WIDTH, CameraSettings

YUYV, MJPEG = cv2.VideoWriter.fourcc(*"YUYV"), cv2.VideoWriter.fourcc(*"MJPG")
ASPECT_TOLERANCE = 0.03
"""As a share of the ratio. 848x480 counts as 16:9, but 176x144 not as 4:3."""
RATE_TOLERANCE = 0.99
"""29.97 frames a second count as 30."""


def open_usb(settings: CameraSettings) -> LiveCapture:
    device = settings.source
    modes = [mode for mode in v4l2.list_modes(device) if mode.fourcc in (YUYV, MJPEG)]
    capture = cv2.VideoCapture(device, cv2.CAP_V4L2)
    if not capture.isOpened():
        raise CameraError(f"{device} offers no picture format that OpenCV reads: {v4l2.LISTING}")
    fps = settings.fps or CAMERA_FPS
    if modes:
        mode = _best_mode(modes, settings, fps)
        size = mode.size
        capture.set(cv2.CAP_PROP_FOURCC, mode.fourcc)
    else:  # The driver picks the nearest size that it has.
        size = wanted_size(settings, _size_of(capture), CAMERA_WIDTH)
    capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
    capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
    capture.set(cv2.CAP_PROP_FPS, max(fps, 1))
    return LiveCapture(_Webcam(capture, settings).frames(), device, settings)


def _best_mode(modes: list[v4l2.Mode], settings: CameraSettings, fps: float) -> v4l2.Mode:
    """The cheapest mode that has the wanted shape, size and rate, in that order of importance.

    The largest mode has the sensor's own shape. Modes of another shape crop the view.
    """
    native = max(modes, key=lambda mode: mode.size[0] * mode.size[1]).size
    width, height = wanted_size(settings, native, min(native[0], CAMERA_WIDTH))

    def merit(mode: v4l2.Mode) -> tuple[bool, int, float, int, bool]:
        has_shape = abs(mode.size[0] / mode.size[1] / (width / height) - 1) < ASPECT_TOLERANCE
        rate = min(mode.fps, RATE_TOLERANCE * fps)
        return has_shape, min(mode.size[0], width), rate, -mode.size[0], mode.fourcc == YUYV

    return max(modes, key=merit)


class _Webcam:
    """Takes YUYV and MJPEG unconverted. OpenCV would make BGR, and its libjpeg would flood the log."""

    def __init__(self, capture: cv2.VideoCapture, settings: CameraSettings) -> None:
        self._capture = capture
        self._fourcc = capture.get(cv2.CAP_PROP_FOURCC)
        self._width, self._height = _size_of(capture)
        self._jpeg_decoder = av.CodecContext.create("mjpeg", "r")
        self._convert = YuvConverter(settings, CAMERA_WIDTH)
        if self._fourcc in (YUYV, MJPEG):
            capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)

    def frames(self) -> LiveFrames:
        try:
            while self._capture.grab():
                yield None, self._retrieve
        finally:
            self._capture.release()

    def _retrieve(self) -> Planes | None:
        retrieved, data = self._capture.retrieve()
        frame = self._decode(cast(Image, data)) if retrieved and data is not None else None
        return self._convert(frame) if frame else None

    def _decode(self, data: Image) -> av.VideoFrame | None:
        """None for a frame that was damaged on the bus."""
        if self._fourcc == MJPEG:
            return next(iter(decode_packet(self._jpeg_decoder, av.Packet(data.tobytes()))), None)
        if self._fourcc != YUYV:
            return av.VideoFrame.from_ndarray(data, "bgr24")
        # Some versions of OpenCV give the buffer as one row. Its rows may be padded.
        if data.size < 2 * self._width * self._height or data.size % (2 * self._height):
            return None
        pixels = data.reshape(self._height, -1, 2)[:, : self._width]
        return av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "yuyv422")


def _size_of(capture: cv2.VideoCapture) -> tuple[int, int]:
    return int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
