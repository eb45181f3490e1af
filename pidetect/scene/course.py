"""Tells whether a trail is that of a real object.

People, animals and vehicles advance steadily, at a few of their own lengths a second. Flicker and ghosts
go nowhere, leaves come back, insects swerve, and anything tiny near the lens is far too fast for its size.
"""

from collections.abc import Sequence
from itertools import pairwise
from math import log
from typing import NamedTuple

from pidetect.scene.boxes import centre, length
from pidetect.scene.track import Sighting

MAX_SPEED = 9.0
MAX_DOUBTED_SPEED = 5.0
FALLING_SPEED = 0.8
"""In the thing's own lengths a second. A runner does 4, and a car in town 3."""
MAX_LEAP = 0.6
"""No more of an advance than this may be made between two sightings."""
MAX_WANDER = 0.25
"""How far the centre may stray from a steady course: a share of the thing's length, or of the way gone."""
SIZE_SWING = 2.0
"""A doubted thing keeps its area within this factor."""
MAX_FLUTTER = 0.25
"""The mean change of area between sightings, as a share, that is not part of a trend."""
SWAY_SECONDS = 3.0
"""Going back to where it was this recently is swaying."""
TOLERANCE = 1e-3
"""Seconds, so that six frames at 15 fps are not a rounding error short of 0.4."""


class Demands(NamedTuple):
    sightings: int
    seconds: float
    travel: complex
    """Across and down, in pixels."""
    doubted: bool
    fall_seconds: float
    """How long it must have been followed if it drops as snow does."""


def meets(trail: Sequence[Sighting], demands: Demands) -> bool:
    """Judge the shortest stretch, back from now, that is long enough in time and in distance."""
    now = trail[-1]
    latest_start = now.clock - demands.seconds + TOLERANCE
    for start in range(len(trail) - demands.sightings, -1, -1):
        if trail[start].clock <= latest_start:
            edge = _leading_edge(trail[start], now, demands.travel)
            if edge is not None:
                stretch = trail[start:]
                may_fall = now.clock - trail[0].clock >= demands.fall_seconds
                return (
                    _advances(stretch, edge)
                    and _is_on_new_ground(trail[:start], now, edge)
                    and _keeps_its_size(stretch, demands.doubted)
                    and _moves_like_an_object(stretch, demands.doubted, may_fall)
                )
    return False


def _is_on_new_ground(earlier: Sequence[Sighting], now: Sighting, edge: int) -> bool:
    sign = 1 if edge >= 2 else -1
    recent = (sighting for sighting in earlier if now.clock - sighting.clock <= SWAY_SECONDS)
    return all(sign * (now.box[edge] - sighting.box[edge]) > 0 for sighting in recent)


def _leading_edge(first: Sighting, last: Sighting, travel: complex) -> int | None:
    """The side of the box, if any, that has gained `travel` with the opposite side following.

    Twice as much will do without that, for something that is coming into view, or nearer.
    """
    best, leader = 0.0, None
    for low, high, needed in ((0, 2, travel.real), (1, 3, travel.imag)):
        low_shift, high_shift = last.box[low] - first.box[low], last.box[high] - first.box[high]
        edge, gained = (high, high_shift) if high_shift > -low_shift else (low, -low_shift)
        followed = low_shift if edge == high else -high_shift
        credit = (gained + max(0, followed)) / 2
        if min(gained, credit) >= max(needed, best):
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


def _keeps_its_size(stretch: Sequence[Sighting], doubted: bool) -> bool:
    """It may grow or shrink, but not by turns."""
    sizes = [log(sighting.area) for sighting in stretch]
    if doubted and max(sizes) - min(sizes) > log(SIZE_SWING):
        return False
    to_and_fro = sum(abs(after - before) for before, after in pairwise(sizes)) - abs(sizes[-1] - sizes[0])
    return to_and_fro <= MAX_FLUTTER * (len(sizes) - 1)


def _moves_like_an_object(stretch: Sequence[Sighting], doubted: bool, may_fall: bool) -> bool:
    first, last = stretch[0], stretch[-1]
    origin = centre(first.box)
    way = centre(last.box) - origin
    velocity = way / (last.clock - first.clock)
    long = sorted(length(sighting.box) for sighting in stretch)[len(stretch) // 2]
    if abs(velocity) > (MAX_DOUBTED_SPEED if doubted else MAX_SPEED) * long:
        return False
    if not may_fall and velocity.imag > max(abs(velocity.real), FALLING_SPEED * long):
        return False
    allowed = MAX_WANDER * (min(long, abs(way)) if doubted else long)
    return all(
        abs(centre(sighting.box) - origin - velocity * (sighting.clock - first.clock)) <= allowed
        for sighting in stretch
    )
