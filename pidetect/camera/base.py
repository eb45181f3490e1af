"""The two ways to take frames: live from a `Camera`, or one after another from a `Recording`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Self, TypeAlias

from pidetect.errors import CameraError
from pidetect.frame import Frame, Planes

LazyFrame: TypeAlias = tuple[float, Callable[[], Planes]]
"""A frame's time in seconds, and the function that loads it. A skipped frame is never loaded."""


class CameraStalledError(CameraError):
    """No frame came in time. The camera is still open: read it again, or close and reopen it."""


class Source(ABC):
    """Something that holds a device or a file until it is closed."""

    fps: float
    """The mean rate, where it varies."""
    description: str
    """Names the source for people, without any password."""

    def close(self) -> None:  # noqa: B027 - some sources hold nothing
        """Release the device or file. Closing twice is harmless."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Camera(Source):
    """Frames in real time. It never queues: a slow reader sees a jump in `Frame.index`."""

    @abstractmethod
    def read(self, timeout: float) -> Frame | None:
        """The newest frame not yet read, waiting up to `timeout` seconds. None when a recording ends."""

    @property
    def frame_interval(self) -> float:
        """The seconds that the next frame should take, counted from the last one or from opening."""
        return 1 / self.fps

    def _stalled(self, timeout: float, remedy: str) -> CameraStalledError:
        return CameraStalledError(f"{self.description} delivered no frame for {timeout:g} s: {remedy}")


class Recording(Source):
    """Every frame, as fast as it is asked for, with times that start at 0 and always increase."""

    length: int | None
    """How many frames to expect. A video's own count can be missing or wrong."""

    @abstractmethod
    def lazy_frames(self) -> Iterator[LazyFrame]:
        """One pass from the first frame. It ends any earlier pass."""

    def __iter__(self) -> Iterator[Frame]:
        for index, (seconds, load) in enumerate(self.lazy_frames()):
            yield Frame(index, seconds, seconds, load())
