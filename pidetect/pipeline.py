"""From a frame to an observation: the one path that the daemon, `replay` and `tune` share."""

from msgspec.structs import asdict

from pidetect.camera.frame import Frame
from pidetect.detect.detector import Detector
from pidetect.detect.result import Result
from pidetect.scene.episodes import Moment
from pidetect.scene.observation import Observation, SceneEvent
from pidetect.scene.scene import Scene
from pidetect.settings.schema import Settings


def detect(detector: Detector, frame: Frame) -> Result:
    """Run a detector on a frame in whichever layout it came."""
    if len(frame.planes) == 1:
        return detector.process(frame.planes[0], frame.clock)
    y, u, v = frame.planes
    return detector.process_yuv420(y, u, v, frame.clock)


class Pipeline:
    def __init__(self, settings: Settings) -> None:
        self._detector = Detector(**asdict(settings.detector))
        self._scene = Scene(settings.scene)
        self._layout: tuple[int, ...] | None = None

    def process(self, frame: Frame) -> Observation:
        layout = (len(frame.planes), *frame.planes[0].shape)
        if self._layout not in (None, layout):  # The camera was reopened with other settings.
            self._detector = Detector(**asdict(self._detector.settings))
            self.relearn()
        self._layout = layout
        result = detect(self._detector, frame)
        return self._scene.observe(result, Moment(frame.index, frame.time, frame.clock))

    def configure(self, settings: Settings) -> None:
        """Apply new settings between frames, keeping whatever they do not affect."""
        self._detector.configure(settings.detector)
        self._scene.configure(settings.scene)

    def relearn(self) -> None:
        """Learn the background afresh. Open episodes end in the usual way, unless motion goes on."""
        self._detector.relearn()
        self._scene.forget_objects()

    def finish(self, reason: str) -> list[SceneEvent]:
        """End the open episodes, because frames stop coming. `process` may be called again later."""
        return self._scene.finish(reason)
