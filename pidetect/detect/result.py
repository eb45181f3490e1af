"""What a detector finds in one frame."""

from dataclasses import dataclass

from pidetect.arrays import Flags, Mask, Points


@dataclass(slots=True)
class Result:
    """The arrays belong to the caller and stay valid after later frames."""

    keypoints: Points
    """Every FAST keypoint, in row order."""
    foreground: Flags
    """For each keypoint, whether it is foreground."""
    mask: Mask
    mode: str
    """The method that leads: the detector's mode or, in `auto`, `lfbbm+` or `pbas`."""
    reason: str = ""
    """Why that method leads, in a few words."""
    settled: bool = True
    """False while the model is new or the whole view is in doubt; foreground is then no proof of motion."""
    scene_change: bool = False
    """True on the one frame where the view is found to be another, and the model starts afresh."""
