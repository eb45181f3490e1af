"""Turns the camera settings into a picamera2 configuration."""

import logging
from typing import Any

import libcamera
from picamera2 import Picamera2

from pidetect.camera.shape import Orientation, wanted_size
from pidetect.settings.camera import CAMERA_FPS, CAMERA_WIDTH, CameraSettings

log = logging.getLogger(__name__)

BUFFERS = 4
"""One being read, the newest finished one, and two for the sensor to fill."""
FULL_VIEW = 0.95
"""Binned modes lose a few rows and columns at the edge, and still count as the full view."""
FLICKER_MICROSECONDS = {"50hz": 10_000, "60hz": 8_333}

SensorMode = dict[str, Any]


def configure(picam: Picamera2, settings: CameraSettings) -> float:
    """Ask for one full-range YUV420 stream of the sensor's whole view. Returns the frame rate."""
    fps = settings.fps or CAMERA_FPS
    modes = _full_view_modes(picam)
    native = modes[-1]["size"] if modes else picam.sensor_resolution
    size = wanted_size(settings, native, CAMERA_WIDTH)
    sensor = {}
    if modes:
        mode = _cheapest_mode(modes, size, fps)
        sensor = {"output_size": mode["size"], "bit_depth": mode["bit_depth"]}
        if mode["fps"] < fps:
            log.warning("camera.fps is %g, but the sensor's full view allows %g", fps, mode["fps"])
            fps = mode["fps"]
    orientation = Orientation.of(settings)
    picam.configure(
        picam.create_video_configuration(
            main={"format": "YUV420", "size": size},
            raw=None,
            sensor=sensor,
            colour_space=libcamera.ColorSpace.Sycc(),
            transform=libcamera.Transform(hflip=orientation.hflip, vflip=orientation.vflip),
            buffer_count=BUFFERS,
            display=None,
            encode=None,
        )
    )
    for key, controls in _controls(settings, fps).items():
        if controls.keys() <= picam.camera_controls.keys():
            picam.set_controls(controls)
        else:
            log.warning("this camera cannot set camera.%s, so it is ignored", key)
    return float(fps)


def _full_view_modes(picam: Picamera2) -> list[SensorMode]:
    """Smallest first. Left to itself, picamera2 picks a cropped mode for a small picture."""
    modes = [mode for mode in picam.sensor_modes if "crop_limits" in mode]
    views = [mode["crop_limits"][2] * mode["crop_limits"][3] for mode in modes]
    full = [mode for mode, view in zip(modes, views, strict=True) if view >= FULL_VIEW * max(views)]
    return sorted(full, key=lambda mode: (mode["size"], -mode["bit_depth"]))


def _cheapest_mode(modes: list[SensorMode], size: tuple[int, int], fps: float) -> SensorMode:
    sharp_enough = [mode for mode in modes if mode["size"][0] >= size[0] and mode["size"][1] >= size[1]]
    return max(sharp_enough or modes[-1:], key=lambda mode: min(mode["fps"], fps))


def _controls(settings: CameraSettings, fps: float) -> dict[str, dict[str, object]]:
    """libcamera's controls for each setting that asks for something."""
    names = libcamera.controls
    duration = round(1e6 / fps)
    wanted: dict[str, dict[str, object]] = {"fps": {"FrameDurationLimits": (duration, duration)}}
    if settings.exposure is not None:
        wanted["exposure"] = {"ExposureTime": round(settings.exposure * 1e6)}
    if settings.gain is not None:
        wanted["gain"] = {"AnalogueGain": settings.gain}
    if settings.brightness:
        wanted["brightness"] = {"ExposureValue": settings.brightness}
    if settings.white_balance != "auto":
        wanted["white_balance"] = {"AwbMode": getattr(names.AwbModeEnum, settings.white_balance.title())}
    if settings.focus is not None:
        wanted["focus"] = {"AfMode": names.AfModeEnum.Manual, "LensPosition": 1 / settings.focus}
    if settings.flicker != "off":
        wanted["flicker"] = {
            "AeFlickerMode": names.AeFlickerModeEnum.Manual,
            "AeFlickerPeriod": FLICKER_MICROSECONDS[settings.flicker],
        }
    return wanted
