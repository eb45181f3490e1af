"""From a frame to an observation: the one path that the daemon, `replay` and `tune` share."""

from msgspec.structs import asdict

from pidetect.detect.detector import Detector
from pidetect.detect.result import Result
from pidetect.detect.scene_change import SceneChangeFromResults
from pidetect.frame import Frame
from pidetect.scene.areas import ignored_pixels
from pidetect.scene.episodes import Moment
from pidetect.scene.observation import Ending, Observation
from pidetect.scene.scene import Scene
from pidetect.settings.schema import Settings

NO_PICTURE_YET = (1, 1)


def detect(detector: Detector, frame: Frame) -> Result:
    """Run a detector on a frame in whichever layout it came."""
    if len(frame.planes) == 1:
        return detector.process(frame.planes[0], frame.clock)
    y, u, v = frame.planes
    return detector.process_yuv420(y, u, v, frame.clock)


class Pipeline:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._shape: tuple[int, ...] = NO_PICTURE_YET
        self._detector = Detector(**asdict(settings.detector))
        self._scene_change = SceneChangeFromResults()
        self._scene = Scene(settings.scene, settings.detector.still_seconds, NO_PICTURE_YET)

    def process(self, frame: Frame) -> Observation:
        return self._scene.observe(self.segment(frame), Moment(frame.index, frame.time, frame.clock))

    def segment(self, frame: Frame) -> Result:
        """The first half of `process`: the foreground, outside the ignored areas."""
        if frame.planes[0].shape[:2] != self._shape:  # The first frame, or a camera with new settings.
            self._shape = frame.planes[0].shape[:2]
            self.relearn()
            self.configure(self._settings)
        result = detect(self._detector, frame)
        if self._settings.detector.mode != "auto":
            result = self._scene_change.review(result, frame.clock)
            if result.scene_change:
                self.relearn()
        return result

    def configure(self, settings: Settings) -> None:
        """Apply new settings between frames, keeping whatever they do not affect."""
        self._detector.configure(settings.detector)
        if settings.detector.mode != self._settings.detector.mode:
            self.relearn()
        elif settings.detector != self._settings.detector:
            # Another threshold changes the keypoints, but not the scene.
            self._scene_change = SceneChangeFromResults()
        self._settings = settings
        ignore = settings.scene.ignore
        self._detector.ignore(ignored_pixels(ignore, *self._shape) if ignore else None)
        self._scene.configure(settings.scene, settings.detector.still_seconds, self._shape)

    def relearn(self) -> None:
        """Learn the background afresh. Open episodes end in the usual way, unless motion goes on."""
        self._detector.relearn()
        self._scene_change = SceneChangeFromResults()
        self._scene.forget_objects()

    def finish(self, reason: str) -> Ending:
        """End the open episodes, because frames stop coming. `process` may be called again later."""
        return Ending(self._scene.finish(reason), [])
