"""As much of libcamera's Python binding as picamera2 needs, over a sensor that can misbehave.

Like the real one it pads rows, recycles a few buffers, skips frames when it has no buffer, crops in
its small modes, gives limited-range luma unless asked otherwise, keeps controls from one start to the
next, and looks for cameras only when its manager is created. Tests control it through `board`.
"""

import copy
import json
import mmap
import os
import sys
import threading
import time
import weakref
from collections import deque, namedtuple
from dataclasses import dataclass
from enum import Enum, IntEnum
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np

_libcamera = sys.modules[__name__]

StreamRole = Enum("StreamRole", "StillCapture Raw VideoRecording Viewfinder")
ControlType = Enum("ControlType", "Scalar Rectangle Size")
Orientation = Enum(
    "Orientation",
    "Rotate0 Rotate0Mirror Rotate180 Rotate180Mirror Rotate90 Rotate90Mirror Rotate270 Rotate270Mirror",
)
Size = namedtuple("Size", "width height")
Rectangle = namedtuple("Rectangle", "x y width height")
ControlId = namedtuple("ControlId", "name type", defaults=[ControlType.Scalar])
ControlInfo = namedtuple("ControlInfo", "min max default", defaults=[0, 1, 0])
PixelFormat = str
SensorConfiguration = SimpleNamespace
FrameMetadata = SimpleNamespace(Status=Enum("Status", "Success Error"))

controls = SimpleNamespace(
    **{
        name: ControlId(name)
        for name in ("ExposureTime", "ExposureTimeMode", "AnalogueGain", "AnalogueGainMode")
    },
    AwbModeEnum=IntEnum("Awb", "Auto Incandescent Tungsten Fluorescent Indoor Daylight Cloudy", start=0),
    AeExposureModeEnum=IntEnum("Exposure", "Normal Short Long", start=0),
    AfModeEnum=IntEnum("Af", "Manual Auto Continuous", start=0),
    AeFlickerModeEnum=IntEnum("Flicker", "Off Manual Auto", start=0),
    draft=SimpleNamespace(NoiseReductionModeEnum=IntEnum("Noise", "Off Fast HighQuality Minimal", start=0)),
)

Mode = namedtuple("Mode", "size view fps")
SENSORS = {
    "imx219": [
        Mode(Size(640, 480), Rectangle(1000, 752, 1280, 960), 200),
        Mode(Size(1640, 1232), Rectangle(0, 0, 3280, 2464), 42),
        Mode(Size(1920, 1080), Rectangle(680, 692, 1920, 1080), 48),
        Mode(Size(3280, 2464), Rectangle(0, 0, 3280, 2464), 21),
    ],
    "imx708": [
        Mode(Size(1536, 864), Rectangle(768, 432, 3072, 1728), 120),
        Mode(Size(2304, 1296), Rectangle(0, 0, 4608, 2592), 56),
        Mode(Size(4608, 2592), Rectangle(0, 0, 4608, 2592), 14),
    ],
    "ov5647": [
        Mode(Size(640, 480), Rectangle(16, 0, 2560, 1920), 62),  # Binned, and then subsampled.
        Mode(Size(1296, 972), Rectangle(0, 0, 2592, 1944), 46),
        Mode(Size(1920, 1080), Rectangle(348, 434, 1928, 1080), 33),
        Mode(Size(2592, 1944), Rectangle(0, 0, 2592, 1944), 16),
    ],
}
COMMON_CONTROLS = (
    "ExposureTime AnalogueGain ExposureValue AeExposureMode AeFlickerMode AeFlickerPeriod "
    "AwbEnable AwbMode ColourTemperature NoiseReductionMode"
)
# As in the IMX219's tuning file: microseconds for each exposure mode, and kelvin for two white balance modes.
LONGEST_EXPOSURES = (66_666, 33_333, 120_000)
AWB_RANGES = {controls.AwbModeEnum.Auto: (2500, 8000), controls.AwbModeEnum.Daylight: (5500, 6500)}
PADDING = 0xEE


@cache
def _log_stream():
    path = os.environ.get("LIBCAMERA_LOG_FILE")
    return Path(path).open("w") if path else sys.stderr


def log_error(message):
    if "FATAL" not in os.environ.get("LIBCAMERA_LOG_LEVELS", ""):
        print(
            f"[0:00:07.123456789] [612] ERROR RPI pipeline_base.cpp:814 {message}",
            file=_log_stream(),
            flush=True,
        )


class Printable:
    def __str__(self):  # picamera2 makes this the repr too.
        return str(vars(self))


class Transform(Printable):
    def __init__(self, other=None, hflip=False, vflip=False, transpose=False):
        vars(self).update(vars(other) if other else {"hflip": hflip, "vflip": vflip, "transpose": transpose})


class ColorSpace(Printable):
    YcbcrEncoding = Enum("YcbcrEncoding", "Null Rec601")
    Range = Enum("Range", "Full Limited")

    def __init__(self, other=None, **parts):
        vars(self).update(vars(other) if other else parts)

    @classmethod
    def _named(cls, name, span):
        return cls(primaries=name, transferFunction=name, ycbcrEncoding=cls.YcbcrEncoding.Rec601, range=span)

    Raw = classmethod(lambda cls: cls._named("raw", cls.Range.Full))
    Sycc = classmethod(lambda cls: cls._named("sycc", cls.Range.Full))
    Smpte170m = classmethod(lambda cls: cls._named("smpte170m", cls.Range.Limited))
    Rec709 = classmethod(lambda cls: cls._named("rec709", cls.Range.Limited))


class FrameBuffer:
    Plane = SimpleNamespace

    def __init__(self, planes):
        self.planes = planes
        self.metadata = SimpleNamespace(status=FrameMetadata.Status.Success)


class Request:
    Status = Enum("Status", "Pending Complete Cancelled")

    def __init__(self, cookie):
        self.cookie = cookie
        self.buffers = {}
        self.reuse()

    def add_buffer(self, stream, buffer):
        self.buffers[stream] = buffer

    def reuse(self):
        self.status = self.Status.Pending
        self.metadata = {}


class CameraConfiguration(list):
    Status = Enum("Status", "Valid Adjusted Invalid")
    sensor_config = None

    def __init__(self, camera, roles):
        formats = SimpleNamespace(pixel_formats=["SRGGB10"], sizes=lambda _: [m.size for m in camera.modes])
        super().__init__(SimpleNamespace(formats=formats, stream=object()) for _ in roles)
        self._camera = camera

    def at(self, index):
        return self[index]

    def validate(self):
        self[0].pixel_format = self._camera.only_format or self[0].pixel_format
        for stream in self:
            planar = stream.pixel_format == "YUV420"
            is_raw = stream.pixel_format.startswith("SRGGB")
            row = stream.size.width * (1 if planar else 2 if is_raw else 4)
            stream.stride = -(-row // self._camera.alignment) * self._camera.alignment
            stream.frame_size = stream.stride * stream.size.height * (3 if planar else 2) // 2
        return self.Status.Valid


def numbered_picture(number, width, height):
    """Luma that climbs from 0 to 255 across the picture, and chroma that gives the frame's number."""
    luma = np.tile(np.linspace(0, 255, width).astype(np.uint8), (height, 1))
    half = (height // 2, width // 2)
    return luma, np.full(half, number % 256, np.uint8), np.full(half, number // 256 % 256, np.uint8)


@dataclass(eq=False)
class Camera:
    model: str = "imx219"
    id: str = "/base/i2c@1/sensor@10"
    alignment: int = 64
    only_format: str | None = None
    timestamps: bool = True
    startup_frames: int = 0
    """Real sensors drop 7 or 8, which would slow every test."""
    busy: bool = False
    stalled: bool = False
    vanished: bool = False
    picture: object = numbered_picture

    def __post_init__(self):
        self.modes = SENSORS[self.model]
        self.mode = self.modes[-1]
        self.properties = {ControlId("Model"): self.model, ControlId("ColorFilterArrangement"): 0}
        self.exposed = 0
        self.values = {}
        self.tuning = None
        self._queued = deque()

    @property
    def controls(self):
        names = COMMON_CONTROLS.split() + (["AfMode", "LensPosition"] if self.model == "imx708" else [])
        return {ControlId(name): ControlInfo(default=int(name == "LensPosition")) for name in names} | {
            ControlId("FrameDurationLimits"): ControlInfo(round(1e6 / self.mode.fps), 10**7),
            ControlId("ScalerCrop", ControlType.Rectangle): ControlInfo(max=self.mode.view),
        }

    @property
    def longest_exposure(self):
        return min(
            LONGEST_EXPOSURES[self.values.get("AeExposureMode", 0)], self.values["FrameDurationLimits"][1]
        )

    def white_balance_under(self, kelvin):
        low, high = AWB_RANGES[self.values.get("AwbMode", 0)]
        return self.values.get("ColourTemperature", min(max(kelvin, low), high))

    def acquire(self):
        if self.busy:
            raise RuntimeError("Failed to acquire camera: Device or resource busy")
        self.busy = True
        self._manager = CameraManager.singleton()

    def release(self):
        self.busy = False
        self._manager = None

    def generate_configuration(self, roles):
        return CameraConfiguration(self, roles)

    def configure(self, configuration):
        self.mode = next(mode for mode in self.modes if mode.size == configuration.sensor_config.output_size)
        self.stream = copy.copy(configuration[0])
        self.orientation = configuration.orientation

    def create_request(self, cookie):
        return Request(cookie)

    def queue_request(self, request):
        if self.vanished:
            raise RuntimeError("Failed to queue request: No such device")
        self._queued.append(request)

    def start(self, values):
        values = {control.name: value for control, value in values.items()}
        if values.get("AwbEnable"):
            self.values.pop("ColourTemperature", None)
        self.values |= values
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._expose, daemon=True)
        self._thread.start()

    def stop(self):
        self._stopping.set()
        self._thread.join()
        self._queued.clear()

    def _expose(self):
        duration = max(self.values["FrameDurationLimits"][0], round(1e6 / self.mode.fps))
        started = time.monotonic_ns()
        while not self._stopping.wait(
            duration / 1e6 - (time.monotonic_ns() - started) / 1e9 % (duration / 1e6)
        ):
            number = (time.monotonic_ns() - started) // (duration * 1000)
            if self.stalled or self.vanished or not self._queued or number <= self.startup_frames:
                continue
            request = self._queued.popleft()
            self._fill(request.buffers[self.stream.stream], number)
            if self.timestamps:
                request.metadata[ControlId("SensorTimestamp")] = started + number * duration * 1000
                request.metadata[ControlId("FrameDuration")] = duration
            request.status = Request.Status.Complete
            self.exposed = number
            self._manager.complete(request)

    def _fill(self, buffer, number):
        (width, height), stride = self.stream.size, self.stream.stride
        luma, u, v = self.picture(number, width, height)
        if self.stream.color_space.range is ColorSpace.Range.Limited:
            luma = (16 + luma * (219 / 255)).astype(np.uint8)
        rows = [(luma, stride), (u, stride // 2), (v, stride // 2)]
        padded = [
            np.pad(plane, ((0, 0), (0, row - plane.shape[1])), constant_values=PADDING) for plane, row in rows
        ]
        with mmap.mmap(buffer.planes[0].fd, self.stream.frame_size) as memory:
            memory.write(b"".join(plane.tobytes() for plane in padded))


board = SimpleNamespace(cameras=[Camera()], isp="vc4")


def _register_cameras():
    if f"/{board.isp}/" not in os.environ.get("LIBCAMERA_RPI_CONFIG_FILE", f"/{board.isp}/"):
        log_error("Unexpected target reported")
        return []
    path = os.environ.get("LIBCAMERA_RPI_TUNING_FILE")
    tuning = json.loads(Path(path).read_text()) if path else None
    if tuning and "algorithms" not in tuning:
        log_error("Failed to load tuning data file")
        return []
    for camera in board.cameras:
        camera.tuning = tuning
    return list(board.cameras)


class CameraManager:
    _only = staticmethod(lambda: None)

    def __init__(self):
        self.cameras = _register_cameras()
        self.event_fd = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)
        weakref.finalize(self, os.close, self.event_fd)
        self._ready = []
        self._lock = threading.Lock()

    @classmethod
    def singleton(cls):
        """It lasts as long as anything refers to it."""
        manager = cls._only() or cls()
        cls._only = weakref.ref(manager)
        return manager

    def complete(self, request):
        with self._lock:
            self._ready.append(request)
            os.eventfd_write(self.event_fd, 1)

    def get_ready_requests(self):
        with self._lock:
            ready, self._ready = self._ready, []
            if ready:
                os.eventfd_read(self.event_fd)
        return ready
