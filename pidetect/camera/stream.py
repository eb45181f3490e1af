"""Opens a network camera. Its URL can hold a password anywhere, so messages show only its host."""

import socket
from functools import partial
from urllib.parse import urlsplit

import av
from av.container import InputContainer

from pidetect.camera.decoder import YuvConverter, decode, has_video
from pidetect.camera.live import LiveCapture
from pidetect.errors import CameraError
from pidetect.settings.camera import CAMERA_WIDTH, CameraSettings

PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}
OPTIONS = {"rtsp_flags": "prefer_tcp", "allowed_media_types": "video"}
"""Over UDP, each lost packet smears the picture until the next key frame."""
TIMEOUT_SECONDS = 10.0
"""For opening and for each read. Opening waits for a key frame, and cameras send those seconds apart."""
PROBE_SECONDS = 2.0
"""For a TCP connection on a local network."""


def open_stream(settings: CameraSettings) -> LiveCapture:
    scheme, host, port = _address(settings.source)
    description = f"the {scheme.upper()} camera at {host} port {port}"
    # FFmpeg knows a scheme in lower case only.
    container = _connect(scheme + settings.source[len(scheme) :])
    if container is None:
        raise CameraError(f"{description} {_diagnose(host, port)}")
    convert = YuvConverter(settings, CAMERA_WIDTH)
    frames = ((timestamp, partial(convert, frame)) for timestamp, frame in decode(container))
    return LiveCapture(frames, description, settings)


def _connect(url: str) -> InputContainer | None:
    """PyAV's errors quote the URL, so none is passed on."""
    try:
        container = av.open(url, "r", options=OPTIONS, timeout=TIMEOUT_SECONDS, metadata_errors="replace")
    except av.FFmpegError:
        return None
    if has_video(container):
        return container
    container.close()
    return None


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


def _diagnose(host: str, port: int) -> str:
    """A plain connection tells the network's faults from the camera's."""
    try:
        socket.create_connection((host, port), PROBE_SECONDS).close()
    except (OSError, UnicodeError) as error:
        return f"cannot be reached ({error}): check the address, and that it is switched on"
    return "answers, but gave no video: check the user name, password and path in camera.source"
