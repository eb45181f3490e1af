"""What a detector finds in one frame."""

from dataclasses import dataclass
from functools import cached_property

from pidetect.arrays import Flags, Image, Mask, Points
from pidetect.kernels import native

FOREGROUND_CONFIDENCE = 128
"""The least confidence that is foreground."""


@dataclass
class Result:
    """The arrays belong to the caller and stay valid after later frames."""

    keypoints: Points
    """Every FAST keypoint, in row order."""
    foreground: Flags
    """For each keypoint, whether it is foreground."""
    confidence: Image
    """For each cell, 0 to 255: how surely it is foreground. Only `auto` has values between."""
    mode: str
    """The detector's mode. `auto` gives `lfbbm+` while that has a model of most of the view, else `pbas`."""
    reason: str = ""
    """Why `auto` reports that, in a few words."""
    settled: bool = True
    """False while the model is new or the whole view is in doubt; foreground is then no proof of motion."""
    scene_change: bool = False
    """True on the one frame where the view is found to be another, and the model starts afresh."""
    cell: int = 1
    """The pixels along a cell's side. Cell (0, 0) starts at the frame's top left corner."""
    change: Image | None = None
    """In `auto`, the grey levels by which each cell differs from the frame before."""
    frame_shape: tuple[int, int] | None = None
    """The frame's height and width, in `auto`. Elsewhere the confidence is the mask."""

    @property
    def shape(self) -> tuple[int, int]:
        """The frame's height and width."""
        height, width = self.frame_shape or self.confidence.shape
        return height, width

    @cached_property
    def mask(self) -> Mask:
        """255 for each foreground pixel, else 0. In `auto` it is made when first read."""
        if self.frame_shape is None:
            return self.confidence
        return native.enlarge(self.confidence, self.cell, *self.shape)

    def runs(self) -> str:
        """The mask as the `counts` of COCO's compressed run-length format, made straight from the cells."""
        return native.encode_runs(self.confidence, self.cell, *self.shape).decode("ascii")
