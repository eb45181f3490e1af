"""The two ways to take frames: live from a `Camera`, or one after another from a `Recording`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import count
from typing import Self

from pidetect.errors import CameraError
from pidetect.frame import Frame, Planes


class CameraStalledError(CameraError):
    """No frame came in time. The camera is still open: read it again, or close and reopen it."""


class Source(ABC):
    """Something that holds a device or a file until it is closed."""

    fps: float
    description: str
    """Names the source for people, without any password."""

    def close(self) -> None:  # noqa: B027 - some sources hold nothing
        """Let go of the device or file. Closing twice is harmless."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Camera(Source):
    """Frames in real time. It never queues: a slow reader sees a jump in `Frame.index`."""

    @abstractmethod
    def read(self, timeout: float) -> Frame | None:
        """The newest frame not yet read, waiting up to `timeout` seconds. None when a recording ends."""

    def _stalled(self, timeout: float, remedy: str) -> CameraStalledError:
        return CameraStalledError(f"{self.description} delivered no frame for {timeout:g} s: {remedy}")


class Recording(Source):
    """Every frame, as fast as it is asked for, with times that start at 0."""

    length: int | None
    """How many frames to expect. A video's own count can be missing or a little out."""

    @abstractmethod
    def planes_at(self, index: int) -> Planes | None:
        """The picture numbered `index`, or None past the end. Going forward is cheapest."""

    def __iter__(self) -> Iterator[Frame]:
        for index in count():
            planes = self.planes_at(index)
            if planes is None:
                return
            yield Frame(index, index / self.fps, index / self.fps, planes)
