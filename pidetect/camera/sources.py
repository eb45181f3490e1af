"""Turns `camera.source` into an open camera or recording, importing only what that source needs."""

import re
from pathlib import Path

from pidetect.camera.base import CAMERA_FPS, CAMERA_WIDTH, Camera, Recording
from pidetect.camera.paced import PacedCamera
from pidetect.camera.shape import wanted_size
from pidetect.errors import CameraError
from pidetect.settings.camera import CameraSettings

MOCK = re.compile(r"mock(?::(\d{1,9}))?", re.IGNORECASE)
MOCK_SENSOR = (640, 480)
MOCK_RECORDING_SECONDS = 60


def open_camera(settings: CameraSettings) -> Camera:
    """Open any source for reading in real time."""
    if mock := MOCK.fullmatch(settings.source):
        return PacedCamera(_open_mock(settings, int(mock[1] or 0), seconds=None), loop=False)
    return PacedCamera(open_recording(settings), loop=settings.loop)


def open_recording(settings: CameraSettings) -> Recording:
    """Open a video file, an image folder or a minute of the mock, to read every frame unpaced."""
    if mock := MOCK.fullmatch(settings.source):
        return _open_mock(settings, int(mock[1] or 0), MOCK_RECORDING_SECONDS)
    path = Path(settings.source).expanduser()
    if not path.exists():
        raise CameraError(f"{path} does not exist")
    if path.is_dir():
        from pidetect.camera.folder import ImageFolder

        return ImageFolder(path, settings)
    from pidetect.camera.video import VideoFile

    return VideoFile(path, settings)


def _open_mock(settings: CameraSettings, seed: int, seconds: float | None) -> Recording:
    from pidetect.camera.mock import MockRecording, MockScene

    fps = settings.fps or CAMERA_FPS
    scene = MockScene(*wanted_size(settings, MOCK_SENSOR, CAMERA_WIDTH), seed)
    return MockRecording(scene, fps, None if seconds is None else round(seconds * fps))
