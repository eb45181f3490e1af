"""Foreground keypoints and masks from a camera's frames."""

from importlib import import_module
from typing import TYPE_CHECKING

from pidetect.version import VERSION as __version__  # noqa: N811

if TYPE_CHECKING:
    from pidetect.detect.detector import Detector
    from pidetect.detect.keypoints import fast
    from pidetect.detect.result import Result
    from pidetect.mqtt.subscriber import subscribe
    from pidetect.pipeline import MotionDetector

__all__ = ["Detector", "MotionDetector", "Result", "__version__", "fast", "subscribe"]

# Imported on first use, so that a command such as `pidetect status` does not wait for NumPy.
_HOMES = {
    "Detector": "pidetect.detect.detector",
    "MotionDetector": "pidetect.pipeline",
    "Result": "pidetect.detect.result",
    "fast": "pidetect.detect.keypoints",
    "subscribe": "pidetect.mqtt.subscriber",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'pidetect' has no attribute {name!r}")
        globals()[name] = getattr(import_module(_HOMES[name]), name)
        return globals()[name]
