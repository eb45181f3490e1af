"""Turns `camera.source` into an open camera or recording, importing only what that source needs."""

from pidetect.camera.base import Camera, Recording
from pidetect.camera.paced import PacedCamera
from pidetect.camera.shape import Orientation, wanted_size
from pidetect.camera.y4m import open_y4m
from pidetect.errors import CameraError
from pidetect.settings.camera import CAMERA_FPS, CAMERA_WIDTH, MOCK, PI, URL, USB, CameraSettings

MOCK_SENSOR = (640, 480)
"""Only its aspect ratio matters, which is a Camera Module 2's."""
MOCK_RECORDING_SECONDS = 60
"""Two rounds of the mock's visits, and a little more."""


def open_camera(settings: CameraSettings) -> Camera:
    """Open any source for reading in real time."""
    if pi := PI.fullmatch(settings.source):
        return _open_pi(int(pi[1] or 0), settings)
    if mock := MOCK.fullmatch(settings.source):
        return PacedCamera(_open_mock(int(mock[1] or 0), settings, seconds=None), loop=False)
    if USB.fullmatch(settings.source):
        from pidetect.camera.usb import open_usb

        return open_usb(settings)
    if URL.fullmatch(settings.source):
        from pidetect.camera.stream import open_stream

        return open_stream(settings)
    return PacedCamera(open_recording(settings), loop=settings.loop)


def open_recording(settings: CameraSettings) -> Recording:
    """Open a video file, an image folder or a minute of the mock, to read every frame unpaced."""
    if mock := MOCK.fullmatch(settings.source):
        return _open_mock(int(mock[1] or 0), settings, MOCK_RECORDING_SECONDS)
    if is_live(settings.source):
        raise CameraError("a live camera is not a recording: save a clip of it with `pidetect record`")
    path = settings.path
    try:
        path.stat()
    except FileNotFoundError:
        raise CameraError(
            f"{path} does not exist: a source is a video file, an image folder, pi, mock, "
            "/dev/videoN or an RTSP URL"
        ) from None
    except (OSError, ValueError) as error:
        raise CameraError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error
    if path.is_dir():
        from pidetect.camera.folder import ImageFolder

        return ImageFolder(path, settings)
    if raw := open_y4m(path, settings):
        return raw
    from pidetect.camera.video import VideoFile

    return VideoFile(path, settings)


def is_live(source: str) -> bool:
    """Whether the source is real hardware, which may come back after a fault as a file will not."""
    return any(kind.fullmatch(source) for kind in (PI, USB, URL))


def _open_pi(number: int, settings: CameraSettings) -> Camera:
    from pidetect.camera.pi_process import reset_picamera2

    reset_picamera2()
    from pidetect.camera.pi import PiCamera

    return PiCamera(number, settings)


def _open_mock(seed: int, settings: CameraSettings, seconds: float | None) -> Recording:
    from pidetect.camera.mock import MockRecording, MockScene

    fps = settings.fps or CAMERA_FPS
    scene = MockScene(*wanted_size(settings, MOCK_SENSOR, CAMERA_WIDTH), seed)
    length = None if seconds is None else round(seconds * fps)
    return MockRecording(scene, fps, length, Orientation.of(settings))
