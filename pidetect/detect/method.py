"""What each of the papers' modes has to offer."""

from typing import Protocol

from pidetect.detect.result import Result
from pidetect.frame import Planes
from pidetect.settings.detector import DetectorSettings


class Method(Protocol):
    """One mode's model of the background. Relearning makes a new one. One thread uses it at a time."""

    def __init__(self, width: int, height: int, colour: bool, settings: DetectorSettings) -> None:
        """Every frame will have this size, and be `(bgr,)` or `(y, u, v)` if `colour`, else `(grey,)`."""

    def process(self, planes: Planes, elapsed: float, learning: bool, settings: DetectorSettings) -> Result:
        """`planes` are checked, but may have any strides. `elapsed` is the seconds since the last frame."""
