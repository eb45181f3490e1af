"""What the `auto` kernel reports about the view as a whole."""

from typing import NamedTuple


class Signs(NamedTuple):
    likeness: int
    """Of the view to the background: 100 for the same, about 0 for another, -1 if it is too bare."""
    colourful: int
    """The percentage of the view that has colours."""
    level: int
    """The mean brightness."""
    foreground: int
    restless: int
    """Percentages of the view."""
    trusted_keypoints: int
    """Those in their places, in patches that are not restless."""
    shake_x: int
    shake_y: int
    """In cells."""
