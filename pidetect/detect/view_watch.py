"""Tells when the camera has been covered, turned or switched to infrared, as opposed to relit."""

from pidetect.detect.signs import Signs

UNLIKE = 35
"""A likeness below this is another view."""
MOSTLY_FOREGROUND = 50
"""The percentage that counts instead where the background is blank, as on a plain wall."""
DOUBT_SECONDS = 0.6
"""Doubt that lasts this long is a scene change. A flash or a passing hand is shorter."""

COLOURFUL = 25
COLOUR_FACTOR = 5
TOO_DARK_FOR_COLOUR = 30
COLOUR_SECONDS = 1.5
"""Colour that fades more slowly than this is dusk."""

NUDGED_CELLS = 4
NUDGED_SECONDS = 0.7
"""Shake swings to and fro. An offset that stays is a camera that has been moved."""


class ViewWatch:
    def __init__(self) -> None:
        self._doubted = 0.0
        self._colourful: float | None = None
        self._offset = (0, 0)
        self._offset_held = 0.0

    @property
    def in_doubt(self) -> bool:
        return self._doubted > 0

    def has_changed(self, signs: Signs, elapsed: float) -> bool:
        """Takes in one frame, and says whether the view is by now another."""
        is_unlike = signs.likeness < UNLIKE if signs.likeness >= 0 else signs.foreground > MOSTLY_FOREGROUND
        has_switched, was_nudged = self._has_switched_colour(signs, elapsed), self._was_nudged(signs, elapsed)
        if is_unlike or has_switched or was_nudged:
            self._doubted += elapsed
        else:
            self._doubted = 0
        # One frame is never enough, however long the gap before it.
        return self._doubted > max(DOUBT_SECONDS, elapsed)

    def _has_switched_colour(self, signs: Signs, elapsed: float) -> bool:
        usual, now = self._colourful, signs.colourful
        if usual is None or signs.level < TOO_DARK_FOR_COLOUR:
            self._colourful = None if signs.level < TOO_DARK_FOR_COLOUR else now
            return False
        if max(now, usual) >= max(COLOURFUL, COLOUR_FACTOR * min(now, usual)):
            return True
        self._colourful = usual + (now - usual) * elapsed / (elapsed + COLOUR_SECONDS)
        return False

    def _was_nudged(self, signs: Signs, elapsed: float) -> bool:
        x, y = self._offset
        # In a bare view, an offset may be only an object's edge that matches one that it hides.
        if signs.likeness < 0 or abs(signs.shake_x - x) > 1 or abs(signs.shake_y - y) > 1:
            self._offset, self._offset_held = (signs.shake_x, signs.shake_y), 0
            return False
        self._offset_held += elapsed
        return self._offset_held > NUDGED_SECONDS and max(abs(x), abs(y)) >= NUDGED_CELLS
