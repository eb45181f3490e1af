"""Turns the camera settings into a picamera2 configuration."""

import logging
from typing import Any, NamedTuple

import libcamera
from picamera2 import Picamera2, SensorFormat, formats

from pidetect.camera.shape import Orientation, wanted_size
from pidetect.errors import CameraError
from pidetect.settings.camera import CAMERA_FPS, CAMERA_WIDTH, CameraSettings

log = logging.getLogger(__name__)

BUFFERS = 4
"""One being read, the newest finished one, and two for the sensor to fill."""
PROBE_SIZE = (640, 480)
"""The picture with which each sensor mode is tried, as in picamera2's own probe."""
FULL_VIEW_SHARE = 0.95
"""Binned modes lose a few rows and columns at the edge, and still count as the full view."""
SUBSAMPLED_BELOW_WIDTH = 1000
"""A narrower mode of the full view skips pixels, which adds noise and aliasing: the OV5647's 640x480."""
LONGEST_NORMAL_EXPOSURE_SECONDS = 1 / 15
"""In the sensors' tuning files. The long exposure mode goes on to 0.12 s."""
FLICKER_MICROSECONDS = {"50hz": 10_000, "60hz": 8_333}
"""Lamps flicker at twice the mains frequency."""
KELVIN = {
    "incandescent": 2750,
    "tungsten": 3250,
    "indoor": 4000,
    "fluorescent": 4350,
    "daylight": 6000,
    "cloudy": 7800,
}
"""The middle of each white balance mode's range in the IMX219's tuning file."""


class SensorMode(NamedTuple):
    size: tuple[int, int]
    bit_depth: int
    fps: float
    """The highest rate."""
    view_area: int
    """How many of the sensor's pixels it covers."""


def load_tuning(settings: CameraSettings) -> dict[str, Any] | None:
    if settings.tuning_file is None:
        return None
    try:
        return dict(Picamera2.load_tuning_file(settings.tuning_file))
    except (RuntimeError, OSError, ValueError, TypeError) as error:
        raise CameraError(
            f"camera.tuning_file: cannot load {settings.tuning_file} ({error}); "
            "libcamera's own are under /usr/share/libcamera/ipa/rpi"
        ) from None


def configure(picam: Picamera2, settings: CameraSettings) -> float:
    """Ask for one full-range YUV420 stream of the sensor's whole view. Returns the frame rate."""
    fps = settings.fps or CAMERA_FPS
    modes = _full_view_modes(picam)
    size = wanted_size(settings, modes[-1].size if modes else picam.sensor_resolution, CAMERA_WIDTH)
    sensor = {}
    if modes:
        mode = _cheapest_mode(modes, size, fps)
        sensor = {"output_size": mode.size, "bit_depth": mode.bit_depth}
        if mode.fps < fps:
            log.warning("camera.fps is %g, but the sensor's full view allows %g", fps, mode.fps)
            fps = mode.fps
    orientation = Orientation.of(settings)
    transform = libcamera.Transform(hflip=orientation.hflip, vflip=orientation.vflip)
    _configure_stream(picam, size, sensor=sensor, transform=transform, buffer_count=BUFFERS)
    _set_controls(picam, settings, fps)
    return float(fps)


def _configure_stream(picam: Picamera2, size: tuple[int, int], **options: object) -> None:
    main, colour_space = {"format": "YUV420", "size": size}, libcamera.ColorSpace.Sycc()
    picam.configure(
        picam.create_video_configuration(
            main, raw=None, colour_space=colour_space, display=None, encode=None, **options
        )
    )


def _full_view_modes(picam: Picamera2) -> list[SensorMode]:
    """Smallest first. Left to itself, picamera2 picks a cropped mode for a small picture."""
    modes = [_probe(picam, **raw) for raw in picam._raw_modes if formats.is_raw(raw["format"])]
    full_view = max((mode.view_area for mode in modes), default=0)
    modes = [mode for mode in modes if mode.view_area >= FULL_VIEW_SHARE * full_view]
    return sorted(modes, key=lambda mode: (mode.size, -mode.bit_depth))


def _probe(picam: Picamera2, format: str, size: tuple[int, int]) -> SensorMode:
    """picamera2's `sensor_modes` allocates four raw buffers for this, more than a Zero 2 W may have."""
    bit_depth = SensorFormat(format).bit_depth
    _configure_stream(picam, PROBE_SIZE, sensor={"output_size": size, "bit_depth": bit_depth}, buffer_count=1)
    limits = picam.camera_controls
    *_, width, height = limits["ScalerCrop"][1]
    return SensorMode(size, bit_depth, round(1e6 / limits["FrameDurationLimits"][0], 2), width * height)


def _cheapest_mode(modes: list[SensorMode], size: tuple[int, int], fps: float) -> SensorMode:
    sharp_enough = [mode for mode in modes if mode.size[0] >= size[0] and mode.size[1] >= size[1]]
    return max(
        sharp_enough or modes[-1:],
        key=lambda mode: (min(mode.fps, fps), mode.size[0] >= SUBSAMPLED_BELOW_WIDTH),
    )


def _set_controls(picam: Picamera2, settings: CameraSettings, fps: float) -> None:
    supported, defaults = picam.camera_controls, CameraSettings()
    default_lens_position = supported.get("LensPosition", (0, 0, 0))[2]
    for key, controls in _controls(settings, fps, default_lens_position).items():
        picam.set_controls({name: value for name, value in controls.items() if name in supported})
        if not controls.keys() <= supported.keys() and getattr(settings, key) != getattr(defaults, key):
            missing = ", ".join(name for name in controls if name not in supported)
            log.warning("this camera cannot set camera.%s, since it lacks %s", key, missing)


def _controls(
    settings: CameraSettings, fps: float, default_lens_position: float
) -> dict[str, dict[str, object]]:
    """The controls for each setting. Automatic values are sent too, since controls can outlive `close`."""
    names = libcamera.controls
    duration = round(1e6 / fps)
    exposure_mode = "Long" if 1 / fps > LONGEST_NORMAL_EXPOSURE_SECONDS else "Normal"
    white_balance: dict[str, object] = {"AwbMode": getattr(names.AwbModeEnum, settings.white_balance.title())}
    # A mode only narrows the search. A temperature stops it.
    kelvin = KELVIN.get(settings.white_balance)
    white_balance |= {"ColourTemperature": kelvin} if kelvin else {"AwbEnable": True}
    flicker: dict[str, object] = {"AeFlickerMode": names.AeFlickerModeEnum.Off}
    if period := FLICKER_MICROSECONDS.get(settings.flicker):
        flicker = {"AeFlickerMode": names.AeFlickerModeEnum.Manual, "AeFlickerPeriod": period}
    return {
        "fps": {
            "FrameDurationLimits": (duration, duration),
            "AeExposureMode": getattr(names.AeExposureModeEnum, exposure_mode),
        },
        "exposure": {"ExposureTime": round((settings.exposure or 0) * 1e6)},  # 0 is automatic.
        "gain": {"AnalogueGain": settings.gain or 0.0},
        "brightness": {"ExposureValue": settings.brightness},
        "white_balance": white_balance,
        "focus": {
            "AfMode": names.AfModeEnum.Manual,
            "LensPosition": 1 / settings.focus if settings.focus else default_lens_position,
        },
        "flicker": flicker,
    }
