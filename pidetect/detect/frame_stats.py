"""Measures of a frame as a whole."""

from typing import NamedTuple

UNKNOWN = -1


class FrameStats(NamedTuple):
    similarity: int
    """Of the frame to the background: 100 for the same view, about 0 for another, UNKNOWN if too bare."""
    foreground: int
    """The percentage of the view that is foreground."""
    colourful: int = 0
    """The percentage of the view that has colours."""
    level: int = 0
    """The mean brightness."""
    dynamic: int = 0
    """The percentage of the view that is dynamic background, such as leaves or water."""
    background_keypoints: int = 0
    """Those that LFBBM+ knows, outside the dynamic background."""
    shake_x: int = 0
    shake_y: int = 0
    """In cells."""
