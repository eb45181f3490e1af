"""Opens a USB camera, or any other Video4Linux device."""

import errno
import fcntl
import struct
from pathlib import Path

import cv2

from pidetect.camera import remedies
from pidetect.camera.live import LiveCapture
from pidetect.camera.quiet import quietly
from pidetect.camera.shape import wanted_size
from pidetect.errors import CameraError
from pidetect.settings.camera import CAMERA_FPS, CAMERA_WIDTH, CameraSettings

VIDIOC_REQBUFS = 0xC0145608
NO_CAPTURE_BUFFERS = struct.pack("5I", 0, 1, 1, 0, 0)
"""A `v4l2_requestbuffers` for no memory-mapped capture buffers."""
LISTING = "`ls /dev/v4l/by-id` lists the USB cameras"


def open_usb(settings: CameraSettings) -> LiveCapture:
    device = settings.source
    _check_device(device)
    with quietly():
        capture = cv2.VideoCapture(device, cv2.CAP_V4L2)
    if not capture.isOpened():
        raise CameraError(f"{device} offers no picture format that OpenCV reads: {LISTING}")
    native = (int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)))
    width, height = wanted_size(settings, native, CAMERA_WIDTH)
    # The driver picks the nearest that it has, and LiveCapture makes up the difference.
    capture.set(cv2.CAP_PROP_FRAME_WIDTH, width)
    capture.set(cv2.CAP_PROP_FRAME_HEIGHT, height)
    capture.set(cv2.CAP_PROP_FPS, max(settings.fps or CAMERA_FPS, 1))
    return LiveCapture(capture, device, settings)


def _check_device(device: str) -> None:
    """OpenCV never says why a device would not open, so ask the kernel."""
    try:
        with Path(device).open("r+b", buffering=0) as opened:
            fcntl.ioctl(opened, VIDIOC_REQBUFS, NO_CAPTURE_BUFFERS)
    except FileNotFoundError:
        raise CameraError(f"{device} does not exist: plug the camera in; {LISTING}") from None
    except PermissionError:
        raise remedies.not_permitted(device) from None
    except OSError as error:
        if error.errno == errno.EBUSY:
            raise remedies.busy(device) from None
        raise CameraError(f"{device} is not a camera ({error.strerror}): {LISTING}") from None
