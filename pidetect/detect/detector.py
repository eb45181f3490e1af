"""Frames in, keypoints and masks out."""

import threading
from typing import Annotated

import numpy as np
from msgspec import Meta

from pidetect.arrays import Flags, Image
from pidetect.detect.auto import NO_WATCH, Auto, Watch
from pidetect.detect.baselines import FrameDifference, Mog
from pidetect.detect.checks import checked_frame, checked_time, checked_yuv420
from pidetect.detect.ignored import IgnoredArea
from pidetect.detect.lfbbm import Lfbbm, LfbbmPlus
from pidetect.detect.method import Method
from pidetect.detect.network import Layers
from pidetect.detect.pbas import Pbas
from pidetect.detect.result import Result
from pidetect.errors import FrameError
from pidetect.frame import Planes
from pidetect.kernels import native
from pidetect.settings.detector import DetectorSettings, Mode
from pidetect.settings.section import Section
from pidetect.settings.validate import changed

METHODS: dict[Mode, type[Method]] = {
    "lfbbm+": LfbbmPlus,
    "pbas": Pbas,
    "lfbbm": Lfbbm,
    "mog": Mog,
    "framediff": FrameDifference,
}
DEFAULT_FPS = 30


class _Pace(Section):
    fps: Annotated[float, Meta(ge=1e-6, le=1e6)] = DEFAULT_FPS


class Detector:
    """Learns the background of one still camera, and tells the foreground of each frame from it.

    The keywords are the settings of `[detector]`. `fps` stands in for `time` where a frame has none.

    >>> detector = Detector("framediff")
    >>> frame = np.zeros((9, 12), np.uint8)
    >>> _ = detector.process(frame)
    >>> frame[4, 6] = 100
    >>> result = detector.process(frame)
    >>> result.keypoints[result.foreground].tolist()
    [[6, 4]]
    """

    def __init__(self, mode: str = "auto", *, fps: float = DEFAULT_FPS, **settings: object) -> None:
        self.learning = True
        """While False, the model is frozen."""
        self.keeps_layers = False
        """While True, `layers` is kept up to date, at about twice the time for each frame."""
        self._settings = changed(DetectorSettings(), _plain({"mode": mode, **settings}))
        self._period = 1 / changed(_Pace(), _plain({"fps": fps})).fps
        self._lock = threading.Lock()  # the kernels release the GIL, and reuse their memory
        self._method: Auto | Method | None = None
        self._size = (0, 0)
        self._colour = False
        self._checked_layout: tuple[tuple[int, ...], int] | None = None
        """The first plane's shape and the number of planes, of frames that are known to fit the model."""
        self._last_time: float | None = None
        self._ignored: IgnoredArea | None = None

    @property
    def settings(self) -> DetectorSettings:
        return self._settings

    @property
    def layers(self) -> Layers | None:
        """In `auto`, what its network saw and said in the last frame that was not quiet."""
        return self._method.layers if isinstance(self._method, Auto) else None

    def configure(self, settings: DetectorSettings) -> None:
        """Applies them from the next frame. A new mode, or new parameters for it, forget the model."""
        with self._lock:
            if settings.model != self._settings.model:
                self._method = None
            self._settings = settings

    def relearn(self) -> None:
        """Forgets the background. The next frame may have any size."""
        with self._lock:
            self._method = None

    def ignore(self, pixels: Flags | None) -> None:
        """Hides the pixels that are True in an HxW array. Showing any again forgets the background."""
        area = None if pixels is None else IgnoredArea(pixels)
        with self._lock:
            if self._ignored and not (area and area.contains(self._ignored)):
                self._method = None
            self._ignored, self._checked_layout = area, None

    def process(self, frame: Image, time: float | None = None) -> Result:
        """`frame` is uint8, HxW grey or HxWx3 BGR, with any strides. `time` is in seconds."""
        return self.process_planes((checked_frame(frame),), checked_time(time))

    def process_yuv420(self, y: Image, u: Image, v: Image, time: float | None = None) -> Result:
        """The same for a camera's full-range planes, with `u` and `v` at half size."""
        return self.process_planes(checked_yuv420(y, u, v), checked_time(time))

    def watch(self) -> Watch:
        """For a caller that needs no result of a quiet frame, and then calls `skip_to`."""
        method, now = self._method, self._last_time
        return method.watch(now) if isinstance(method, Auto) and now is not None else NO_WATCH

    def skip_to(self, time: float) -> None:
        """Counts the frames up to this time as processed, for the `watch` has found them quiet."""
        if isinstance(self._method, Auto) and self._last_time is not None:
            self._method.skip(time - self._last_time)
        self._last_time = time

    def process_planes(self, planes: Planes, time: float | None) -> Result:
        """For the planes of a `Frame`, which need no checks."""
        with self._lock:
            if self._method is None or (planes[0].shape, len(planes)) != self._checked_layout:
                planes = self._fit(planes)
            method, ignored, settings, last = self._method, self._ignored, self._settings, self._last_time
            # A clock that stands or steps back counts as one frame.
            elapsed = time - last if time is not None and last is not None and time > last else self._period
            self._last_time = time
            if isinstance(method, Auto):
                method.keeps_layers = self.keeps_layers
                return method.process(planes, elapsed, self.learning, settings, ignored)
            assert method
            if not ignored:
                return method.process(planes, elapsed, self.learning, settings)
            return ignored.cleared(
                method.process(ignored.blackened(planes), elapsed, self.learning, settings)
            )

    def _fit(self, planes: Planes) -> Planes:
        """Makes the model if there is none, and checks the frame against it. Converts grey or colour."""
        height, width = planes[0].shape[:2]
        colour = len(planes) > 1 or planes[0].ndim > 2
        if self._method is None:
            self._method = self._new_method(width, height, colour)
            self._size, self._colour, self._checked_layout = (width, height), colour, None
        elif (width, height) != self._size:
            raise FrameError(
                f"the frame's size changed from {self._size[0]}x{self._size[1]} to {width}x{height}; "
                "call relearn() to start afresh"
            )
        if self._ignored and self._ignored.shape != (height, width):
            raise FrameError(f"the ignored pixels have shape {self._ignored.shape}, not the frame's")
        if colour != self._colour:
            return (native.to_grey(planes[0]) if colour else np.dstack(planes * 3),)
        self._checked_layout = planes[0].shape, len(planes)
        return planes

    def _new_method(self, width: int, height: int, colour: bool) -> Auto | Method:
        if self._settings.mode == "auto":
            return Auto(width, height, colour)
        return METHODS[self._settings.mode](width, height, colour, self._settings)


def _plain(values: dict[str, object]) -> dict[str, object]:
    """NumPy's numbers as Python's, which the schema knows."""
    return {key: value.item() if isinstance(value, np.generic) else value for key, value in values.items()}
