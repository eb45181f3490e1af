"""Opens a network camera. Its URL can hold a password anywhere, so messages show only its host."""

import socket
from urllib.parse import urlsplit

import cv2

from pidetect.camera.live import LiveCapture
from pidetect.camera.quiet import quietly
from pidetect.errors import CameraError
from pidetect.settings.camera import CameraSettings

PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}
OPEN_MILLISECONDS = 10_000
"""Opening waits for a key frame, and cameras send those seconds apart."""
READ_MILLISECONDS = 10_000
PROBE_SECONDS = 2.0


def open_stream(settings: CameraSettings) -> LiveCapture:
    scheme, host, port = _address(settings.source)
    description = f"the {scheme.upper()} camera at {host} port {port}"
    # FFmpeg knows a scheme in lower case only.
    url = scheme + settings.source[len(scheme) :]
    limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, OPEN_MILLISECONDS]
    limits += [cv2.CAP_PROP_READ_TIMEOUT_MSEC, READ_MILLISECONDS]
    with quietly():
        capture = cv2.VideoCapture(url, cv2.CAP_FFMPEG, limits)
    if not capture.isOpened():
        raise CameraError(f"{description} {_why_not(host, port)}")
    return LiveCapture(capture, description, settings)


def _address(url: str) -> tuple[str, str, int]:
    """An unescaped password would be split in the wrong place, and a part of it taken for the host."""
    malformed = CameraError(
        f"camera.source is not a URL like rtsp://user:password@host/path ({', '.join(PORTS)}); "
        "in a password, write / ? # [ ] @ as %2F %3F %23 %5B %5D %40"
    )
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        raise malformed from None
    if parts.scheme not in PORTS or not parts.hostname or url.count("@") != parts.netloc.count("@"):
        raise malformed
    return parts.scheme, parts.hostname, port or PORTS[parts.scheme]


def _why_not(host: str, port: int) -> str:
    """OpenCV never says, but a plain connection tells the network's faults from the camera's."""
    try:
        socket.create_connection((host, port), PROBE_SECONDS).close()
    except (OSError, UnicodeError) as error:
        return f"cannot be reached ({error}): check the address, and that it is switched on"
    return "answers, but gave no video: check the user name, password and path in camera.source"
