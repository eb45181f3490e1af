"""From a frame to an observation: the one path that the daemon, `replay`, `tune` and the library share."""

from collections.abc import Mapping

from msgspec.structs import asdict

from pidetect.arrays import Image
from pidetect.detect.auto import NO_WATCH
from pidetect.detect.checks import checked_frame, checked_time, checked_yuv420
from pidetect.detect.detector import Detector
from pidetect.detect.result import Result
from pidetect.detect.scene_change import SceneChangeFromResults
from pidetect.frame import Frame, Planes
from pidetect.scene.areas import ignored_pixels
from pidetect.scene.observation import Ending, Observation
from pidetect.scene.scene import Scene
from pidetect.settings.schema import Settings
from pidetect.settings.validate import changed

NO_PICTURE_YET = (1, 1)


class Pipeline:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._shape: tuple[int, ...] = NO_PICTURE_YET
        self.detector = Detector(**asdict(settings.detector))
        self._scene_change = SceneChangeFromResults()
        self._scene = Scene(settings.scene, settings.detector.still_seconds)
        self._observation: Observation
        self._watch_until, self._is_quiet = NO_WATCH
        self._quiet_at: float | None = None
        """The clock of the last frame, if it was passed over."""

    def process(self, frame: Frame) -> Observation:
        """While nothing is under way, a quiet frame gives the last observation again."""
        if frame.clock < self._watch_until and self._is_quiet(frame.planes):
            self._quiet_at = frame.clock
            return self._observation
        if self._quiet_at is not None:
            self.detector.skip_to(self._quiet_at)
            self._scene.skip_to(self._quiet_at, self._observation.result)
            self._quiet_at = None
        self._observation = self._scene.observe(self.segment(frame), frame)
        self._watch_until, self._is_quiet = self.detector.watch() if self._scene.is_idle else NO_WATCH
        return self._observation

    def segment(self, frame: Frame) -> Result:
        """The first half of `process`, for any frame: the foreground, outside the ignored areas."""
        if frame.planes[0].shape != self._shape:
            self._reshape(frame.planes[0].shape)
        result = self.detector.process_planes(frame.planes, frame.clock)
        if self._settings.detector.mode != "auto":
            result = self._scene_change.review(result, frame.clock)
            if result.scene_change:
                self.relearn()
        return result

    def configure(self, settings: Settings) -> None:
        """Apply new settings between frames, keeping whatever they do not affect."""
        self._watch_until, self._is_quiet = NO_WATCH
        self.detector.configure(settings.detector)
        if settings.detector.model != self._settings.detector.model:
            self.relearn()
        elif settings.detector != self._settings.detector:
            # Another threshold changes the keypoints, but not the scene.
            self._scene_change = SceneChangeFromResults()
        self._settings = settings
        ignore = settings.scene.ignore
        self.detector.ignore(ignored_pixels(ignore, *self._shape[:2]) if ignore else None)
        self._scene.configure(settings.scene, settings.detector.still_seconds)

    def relearn(self) -> None:
        """Learn the background afresh. Open episodes end in the usual way, unless motion goes on."""
        self._watch_until, self._is_quiet = NO_WATCH
        self.detector.relearn()
        self._scene_change = SceneChangeFromResults()
        self._scene.forget_objects()

    def finish(self, reason: str) -> Ending:
        """End the open episodes, because frames stop coming. `process` may be called again later."""
        return self._scene.finish(reason)

    def _reshape(self, shape: tuple[int, ...]) -> None:
        """For the first frame, or a camera with new settings. Only a new size needs a new model."""
        before, self._shape = self._shape, shape
        if shape[:2] != before[:2]:
            self.relearn()
            self.configure(self._settings)


class MotionDetector:
    """Finds objects, tracks and events in one still camera's frames, as the daemon does.

    `settings` has the config file's keys, dotted or nested. `fps` stands in for a missing `time`.
    """

    def __init__(self, settings: Mapping[str, object] | None = None, *, fps: float = 30) -> None:
        self._pipeline = Pipeline(changed(Settings(), settings or {}))
        self._period = 1 / (changed(Settings(), {"camera.fps": fps}).camera.fps or 1)
        self._last = Frame(-1, -self._period, -self._period, ())

    def process(self, frame: Image, time: float | None = None) -> Observation:
        """`frame` is uint8, HxW grey or HxWx3 BGR. `time` is in seconds, and is the one that events get."""
        return self._process((checked_frame(frame),), time)

    def process_yuv420(self, y: Image, u: Image, v: Image, time: float | None = None) -> Observation:
        """The same for a camera's full-range planes, with `u` and `v` at half size."""
        return self._process(checked_yuv420(y, u, v), time)

    def finish(self) -> Ending:
        """End the open episodes and tracks, after the last frame."""
        return self._pipeline.finish("stopped")

    def _process(self, planes: Planes, time: float | None) -> Observation:
        last = self._last
        if (now := checked_time(time)) is None:
            now = last.time + self._period
        # A time that stands or steps back counts as one frame.
        clock = last.clock + (now - last.time if now > last.time else self._period)
        self._last = Frame(last.index + 1, now, clock, ())
        return self._pipeline.process(Frame(last.index + 1, now, clock, planes))
