"""Decides which tracks are motion, from how they move.

People, animals and vehicles advance steadily, at a few of their own lengths a second. Flicker and ghosts
go nowhere, leaves come back, insects swerve, and anything tiny near the lens is far too fast for its size.
"""

from collections.abc import Sequence
from itertools import pairwise

from pidetect.scene.blobs import Blob
from pidetect.scene.boxes import centre, length
from pidetect.scene.track import Sighting, Track
from pidetect.settings.scene import SceneSettings

SMALL_AREA = 0.003
LARGE_AREA = 0.02
"""As shares of the picture. The smaller a thing is, the more evidence it needs."""
CROWD = 5
CROWD_FACTOR = 5
CROWD_HALF_LIFE = 1.5
"""Where there are so many patches, anything less than so many times the size of the last is doubted too."""

MAX_SPEED = 9.0
MAX_DOUBTED_SPEED = 5.0
FALLING_SPEED = 0.8
"""In the thing's own lengths a second. A runner does 4, and a car in town 3."""
MAX_LEAP = 0.6
"""No more of an advance than this may be made between two sightings."""
MAX_WANDER = 0.25
"""How far the centre may stray from a steady course: a share of the way gone, or of the thing's length."""
JITTER_FACTOR = 3
"""Something whose outline jumps about must go this many jumps further."""
SIZE_SWING = 2.0
"""A doubted thing keeps its area within this factor."""

RENEWAL_SECONDS = 1.0
REMNANT_SHARE = 0.15
"""With less than this of the area that it moved with, a track is on something that its object left behind."""
STILL_GRACE_SECONDS = 10.0
TOLERANCE = 1e-3
"""Seconds, so that six frames at 15 fps are not a rounding error short of 0.4."""


class Judge:
    def __init__(self, settings: SceneSettings, still_seconds: float, height: int, width: int) -> None:
        self._seconds = settings.confirm_seconds
        self._travel = settings.min_travel * max(height, width)
        self._small = SMALL_AREA * height * width
        self._large = LARGE_AREA * height * width
        self._patience = still_seconds + STILL_GRACE_SECONDS
        self._crowd_area = 0.0
        self._clock = 0.0

    def review(self, tracks: list[Track], blobs: list[Blob], clock: float, settled: bool) -> None:
        """Set `confirmed` on each of the tracks seen in this frame."""
        self._crowd_area *= 0.5 ** (abs(clock - self._clock) / CROWD_HALF_LIFE)
        self._clock = clock
        if settled and len(blobs) >= CROWD:
            self._crowd_area = max(self._crowd_area, CROWD_FACTOR * blobs[CROWD - 1].area)
        for track in tracks:
            if not settled:
                track.trail.clear()
            if track.confirmed:
                self._review_confirmed(track, clock)
            is_due = not track.confirmed or clock - track.proved >= RENEWAL_SECONDS
            if is_due and track.trail and track.trail[-1].clock == clock and self._has_moved(track):
                track.confirmed, track.proved, track.solid = True, clock, clock
                track.proved_area = min(sighting.area for sighting in track.trail[-3:])
                del track.trail[:-1]

    def _review_confirmed(self, track: Track, clock: float) -> None:
        if track.area >= REMNANT_SHARE * track.proved_area:
            track.solid = clock
        if clock - track.solid > RENEWAL_SECONDS or clock - track.proved > self._patience:
            track.confirmed = False

    def _has_moved(self, track: Track) -> bool:
        """Judge the shortest stretch, back from now, that is long enough in time and in distance."""
        trail = track.trail
        now = trail[-1]
        crowded = now.area < self._crowd_area
        doubted = crowded or now.area < self._small
        fewest = 5 if doubted else 3 if now.area >= self._large else 4
        latest_start = now.clock - self._seconds * (2 if doubted else 1) + TOLERANCE
        travel = self._travel * (2 if crowded else 1) + JITTER_FACTOR * track.jitter
        for start in range(len(trail) - fewest, -1, -1):
            if trail[start].clock <= latest_start:
                if not self._travel:
                    return True
                edge = _leading_edge(trail[start], now, travel)
                if edge is not None:
                    stretch = trail[start:]
                    return _advances(stretch, edge) and _moves_like_an_object(stretch, doubted, crowded)
        return False


def _leading_edge(first: Sighting, last: Sighting, travel: float) -> int | None:
    """The side of the box, if any, that has gained `travel` with the opposite side following.

    Twice as much will do without that, for something that is coming into view, or nearer.
    """
    best, leader = travel, None
    for low, high in ((0, 2), (1, 3)):
        low_shift, high_shift = last.box[low] - first.box[low], last.box[high] - first.box[high]
        edge, gained = (high, high_shift) if high_shift > -low_shift else (low, -low_shift)
        followed = low_shift if edge == high else -high_shift
        credit = (gained + max(0, followed)) / 2
        if gained >= travel and credit >= best:
            best, leader = credit, edge
    return leader


def _advances(stretch: Sequence[Sighting], edge: int) -> bool:
    """Whether the edge got there step by step, and not by a leap or by going to and fro."""
    sign = 1 if edge >= 2 else -1
    steps = [sign * (after.box[edge] - before.box[edge]) for before, after in pairwise(stretch)]
    gained = sum(steps)
    lost = -sum(step for step in steps if step < 0)
    leap = MAX_LEAP if len(steps) > 2 else (1 + MAX_LEAP) / 2
    return max(steps) <= leap * gained and lost <= gained / 2


def _moves_like_an_object(stretch: Sequence[Sighting], doubted: bool, crowded: bool) -> bool:
    first, last = stretch[0], stretch[-1]
    origin = centre(first.box)
    way = centre(last.box) - origin
    velocity = way / (last.clock - first.clock)
    long = sorted(length(sighting.box) for sighting in stretch)[len(stretch) // 2]
    if abs(velocity) > (MAX_DOUBTED_SPEED if doubted else MAX_SPEED) * long:
        return False
    if crowded and velocity.imag > max(abs(velocity.real), FALLING_SPEED * long):
        return False
    if doubted:
        areas = [sighting.area for sighting in stretch]
        if max(areas) > SIZE_SWING * min(areas):
            return False
    allowed = MAX_WANDER * (min(long, abs(way)) if doubted else long)
    return all(
        abs(centre(sighting.box) - origin - velocity * (sighting.clock - first.clock)) <= allowed
        for sighting in stretch
    )
