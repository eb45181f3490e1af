"""One captured picture, in whichever layout its source delivers without converting."""

from typing import TypeAlias, cast

from msgspec import Struct

from pidetect.arrays import Image

Planes: TypeAlias = tuple[Image, ...]
"""`(grey,)`, `(bgr,)`, or full-range `(y, u, v)` with u and v at half size. Rows may be padded."""


class Frame(Struct, eq=False, gc=False):
    """A picture and its place in time. Its planes last only until the camera's next `read`."""

    index: int
    """Counts captured frames from 0, dropped ones included."""
    time: float
    """The Unix time of the capture."""
    clock: float
    """Seconds that never step, for every duration. In a recording, the time since its start."""
    planes: Planes

    @property
    def width(self) -> int:
        return int(self.planes[0].shape[1])

    @property
    def height(self) -> int:
        return int(self.planes[0].shape[0])

    def grey(self) -> Image:
        """The brightness, which may be a view of the frame's own memory."""
        first = self.planes[0]
        if first.ndim == 2:
            return first
        import cv2

        return cast(Image, cv2.cvtColor(first, cv2.COLOR_BGR2GRAY))

    def bgr(self) -> Image:
        """The picture in colour, as a new array that the caller may draw on."""
        first, *chroma = self.planes
        if first.ndim == 3:
            return first.copy()
        import cv2

        if not chroma:
            return cast(Image, cv2.cvtColor(first, cv2.COLOR_GRAY2BGR))
        # OpenCV's own YUV420 conversions assume limited range. Its YCrCb is full range.
        u, v = (cv2.resize(plane, (self.width, self.height)) for plane in chroma)
        return cast(Image, cv2.cvtColor(cv2.merge([first, v, u]), cv2.COLOR_YCrCb2BGR))

    def showing(self, *planes: Image) -> "Frame":
        """Another picture, at the same place in time."""
        return Frame(self.index, self.time, self.clock, planes)

    def copy(self) -> "Frame":
        """The same frame in memory of its own, to keep past the next `read`."""
        return self.showing(*(plane.copy() for plane in self.planes))
