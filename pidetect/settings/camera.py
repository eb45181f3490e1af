"""The `[camera]` section."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from pidetect.settings.section import Section

CAMERA_FPS = 15.0
"""A live camera's rate, unless it is set."""
RECORDING_FPS = 30.0
"""The rate of a recording without timestamps, unless it is set. It is `rpicam-vid`'s default."""
CAMERA_WIDTH = 640
"""A live camera's width in pixels, unless a size is set."""
SMALLEST_SIDE = 32
"""In pixels: a smaller picture has next to no corners."""
LARGEST_SIDE = 4096
"""In pixels: room for 4K video."""

PI = re.compile(r"pi(?::(\d{1,9}))?", re.IGNORECASE)
MOCK = re.compile(r"mock(?::(\d{1,9}))?", re.IGNORECASE)
USB = re.compile(r"/dev/(?!shm/).+")
# Anything like a URL, however mistyped, must stay out of the messages that quote a path.
URL = re.compile(r".*://.*|(rtsps?|https?)[:/].*|[^/]+:.*@.*", re.IGNORECASE | re.DOTALL)


class CameraSettings(Section):
    """Where frames come from. Exposure, white balance, focus, flicker and tuning are for Pi cameras."""

    source: Annotated[
        str,
        Meta(
            min_length=1,
            max_length=4096,
            description="pi, pi:1, mock, mock:N, a video file, an image folder, /dev/videoN or an RTSP URL.",
        ),
    ] = "pi"
    fps: (
        Annotated[
            float,
            Meta(
                ge=0.5,
                le=1000,
                description="Frames a second. Unset: 15 for a camera, a video's own rate, 30 for a folder.",
            ),
        ]
        | None
    ) = None
    width: (
        Annotated[
            int,
            Meta(
                ge=SMALLEST_SIDE,
                le=LARGEST_SIDE,
                description="Width in pixels. Unset: 640 for a camera, and a recording's own.",
            ),
        ]
        | None
    ) = None
    height: (
        Annotated[
            int,
            Meta(
                ge=SMALLEST_SIDE,
                le=LARGEST_SIDE,
                description="Height in pixels. Unset: whatever keeps the picture's shape.",
            ),
        ]
        | None
    ) = None
    loop: Annotated[bool, Meta(description="Start a recording again when it ends.")] = False
    rotate: Annotated[
        Literal[0, 90, 180, 270],
        Meta(description="Degrees to turn the picture clockwise. Width, height and flips apply after it."),
    ] = 0
    hflip: Annotated[bool, Meta(description="Mirror the picture left to right.")] = False
    vflip: Annotated[bool, Meta(description="Mirror it top to bottom.")] = False
    exposure: (
        Annotated[float, Meta(gt=0, le=2, description="Exposure time in seconds. Unset: automatic.")] | None
    ) = None
    gain: Annotated[float, Meta(ge=1, le=64, description="Analogue gain. Unset: automatic.")] | None = None
    brightness: Annotated[float, Meta(ge=-8, le=8, description="Stops to add to the automatic exposure.")] = (
        0.0
    )
    white_balance: Annotated[
        Literal["auto", "daylight", "cloudy", "indoor", "fluorescent", "tungsten", "incandescent"],
        Meta(description="The light that white balance is held at."),
    ] = "auto"
    focus: (
        Annotated[
            float,
            Meta(ge=0.05, le=1000, description="Distance to focus at, in metres. Unset: the lens's default."),
        ]
        | None
    ) = None
    flicker: Annotated[
        Literal["off", "50hz", "60hz"],
        Meta(description="The mains frequency, to keep lamps from banding the picture."),
    ] = "off"

    tuning_file: (
        Annotated[
            str,
            Meta(
                min_length=1,
                max_length=4096,
                description="A path, or a name such as imx219_noir.json. Unset: libcamera's for the sensor.",
            ),
        ]
        | None
    ) = None

    @property
    def is_recording(self) -> bool:
        """Whether the source is a file or a folder, with a size and a rate of its own."""
        return not any(kind.fullmatch(self.source) for kind in (PI, MOCK, USB, URL))

    @property
    def path(self) -> Path:
        """A recording's."""
        return Path(os.path.expanduser(self.source))

    def __post_init__(self) -> None:
        fps = self.fps or CAMERA_FPS
        if self.exposure is not None and self.exposure > 1 / fps:
            raise ValueError(f"exposure of {self.exposure:g} s does not fit in a frame at {fps:g} fps")
