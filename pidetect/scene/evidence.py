"""Decides whether a track is motion, by evidence that builds up along it.

Two sums must each reach 1. Presence grows with time, and movement with how far the track has gone and
how much of it changes. Both grow faster the larger it is and the surer the detector is of it. So something
large and certain is motion at once, and something small or doubtful must last.

Distances are in sides: the side of a square as large as the track's box. The constants were set on the cases
and clips of benchmarks/events.py.
"""

from math import exp, hypot, inf, pow, sqrt

from pidetect.detect.result import Result
from pidetect.kernels import native
from pidetect.settings.scene import SceneSettings

UNIT_SHARE = 0.01
"""The share of the picture that has a size of 1: someone a quarter as tall as the picture."""
LARGEST_SIZE = 3.0
"""Anything larger counts as this large."""
SURE = 0.92
"""The mean confidence that counts in full. A cell at the threshold has 0.5, which counts for nothing."""
SMALL_POWER = 0.5
"""Certainty is the share of the way from 0.5 to `SURE`, to this power for a speck."""
LARGE_POWER = 4.0
"""What that power gains by a size of 1. What gets through of shadows and beams is large, at about 0.65."""
DIM_SIZE = 0.45
"""Up to this size, movement counts as a speck's does. So a dim animal is found, if it lasts."""
DIM_CHANGE = 0.3
"""A larger one gets this share of that if all of it changes. Of a shadow, only the edges do."""
PLAIN_TRUST = 0.2
"""The weight of the papers' modes, which call every speck certain."""
TRAVEL_GAIN = 12.0
"""The evidence in going one side, at a size of 1. It scales with the object's length."""
FULL_SPEED = 2.0
"""Sides a second, as a walker goes. Going faster proves no more, since what is near the lens is fast."""
JITTER = 0.12
"""The first so many sides of travel count for nothing."""
GROWTH_CREDIT = 0.3
"""The share of a box's growth that counts as travel, for something that comes straight on."""
CHANGE_GAIN = 7.0
"""The evidence in a second for which all of an object of size 1 changes. It scales with the area."""
CHANGE_SECONDS = 2.0
"""The time constant with which that evidence leaks away, so that a rare flicker never adds up."""
QUICKEST_SECONDS = 0.22
"""Evidence builds no faster than this, so that a flash is not motion. No frame counts for longer."""
PRESENCE_SECONDS = 0.35
"""How long something certain of size 1 or more must last. Anything smaller or less certain takes longer."""
ENTRY_SECONDS = 0.24
"""The same for what comes in at the picture's border. Dust and insects appear from nowhere."""
LIVELY = 0.4
"""A large object's time counts in full while this share of it changes."""
LIFELESS = 0.3
"""It counts for this much while the object stands still, as a damaged frame's smear does between jumps."""
LIVELY_SECONDS = 1 / 15
"""Less change is asked of frames that are closer together than this."""
LONGEST_WAIT_SECONDS = 2.5
"""Nothing need last longer than this. Flakes, insects and beams are seldom in view for longer."""
SLOW_FRAME_SECONDS = 1.0
"""With frames this far apart a course says nothing, and a first sighting may be the only one."""
ERRATIC = 0.25
"""A track that is no steadier than this keeps no course at all, as a moth does not."""
SURGE = 4.0
"""A track whose area grows so many times in one frame has been taken over by something else."""
TENTATIVE = 0.3
"""The evidence from which a track is worth carrying through merges and gaps."""
RENEWAL = 0.5
"""The evidence with which a track that is motion shows that it has moved again."""

CLUTTER_COUNT = 5
"""So many things that move at once and are not motion are clutter, such as snow."""
LARGEST_CLUTTER = 0.15
"""The size above which they are taken for a crowd instead."""
CLUTTER_FACTOR = 4.0
"""A track must be so many times as large as the clutter to keep half of its weight."""
CLUTTER_SECONDS = 5.0
"""The time constant with which clutter is forgotten."""

REMNANT_SHARE = 0.45
"""A track with less than this of the area that it moved with is on something that its visitor left behind."""
REMNANT_SECONDS = 1.5
"""For how long such a track counts after its last move."""
AREA_SIDES = 1.5
"""The area that it moved with fades by a factor of e over this distance."""
AREA_FADE = 0.93
"""And by this factor with each move, so that someone who sits down behind a desk is no remnant for long."""
LOOMING = 0.72
"""The confidence from which a track of the largest size gains evidence while the view is in doubt."""
REST_SECONDS = 0.5
"""A track that has just moved is not looked at again for so long, which saves work in a crowd."""
LASTING_SECONDS = 0.4
"""With `min_travel` at 0, anything that lasts this long is motion."""


class MotionFilter:
    """What every track is judged against: the settings in pixels, the frame rate and the clutter in view."""

    def __init__(self, settings: SceneSettings, still_seconds: float, height: int, width: int) -> None:
        self.unit_area = UNIT_SHARE * height * width
        self.min_area = settings.min_area * height * width
        self.min_travel = (settings.min_travel or 0) * max(height, width)
        self.lasting_seconds = LASTING_SECONDS if settings.min_travel == 0 else inf
        self.confirm_seconds = settings.confirm_seconds
        self.still_seconds = still_seconds
        self.settled = False
        self.interval = 0.0
        """The seconds since the last frame."""
        self.is_plain = False
        """The detector is one of the papers' modes, which give no confidence and no measure of change."""
        self.candidates: list[float] = []
        """The areas of this frame's tracks that move, but are not motion."""
        self._clutter_area = 0.0
        self._clock = inf

    def next_frame(self, result: Result, clock: float) -> None:
        self.interval, self._clock = max(clock - self._clock, 0), clock
        self.settled, self.is_plain = result.settled, result.change is None
        self._clutter_area *= exp(-self.interval / CLUTTER_SECONDS)
        if len(self.candidates) >= CLUTTER_COUNT:
            area = min(sorted(self.candidates)[-CLUTTER_COUNT], LARGEST_CLUTTER * self.unit_area)
            self._clutter_area = max(self._clutter_area, CLUTTER_FACTOR * area)
        self.candidates.clear()

    def distinctness(self, track: native.Track) -> float:
        """From 0 for one of a flurry of its size, to 1 for something that stands out from any clutter."""
        return 1 / (1 + (self._clutter_area / track.area) ** 4)

    def course(self, track: native.Track) -> float:
        """How well it keeps to its course, from 0 to 1. Frames that are far apart cannot show that."""
        steadiness = (track.steadiness - ERRATIC) / (1 - ERRATIC)
        return pow(max(steadiness, min(self.interval / SLOW_FRAME_SECONDS, 1)), 1.5)


class Evidence:
    """One track's. Its movement counts from nothing again each time that it is found to have moved."""

    def __init__(self, track: native.Track, parent: "Evidence | None", is_entering: bool) -> None:
        self._track = track
        self._moved: float = parent._moved if parent and track.is_established else -inf
        """When it last did so, while it is motion. Each half of a divided track goes on as it was."""
        self._moving_area: float = parent._moving_area if parent else 0
        """The area that it, or what it broke away from, has lately moved with."""
        self._presence: float = parent._presence if parent else 0
        """It has lasted long enough at 1."""
        self._last_area = inf
        self._wait = ENTRY_SECONDS if is_entering else PRESENCE_SECONDS
        self._is_looming = False
        """It was large and certain when the view was last clear, so it may be what has filled the view."""
        self._restart(JITTER * sqrt(track.box[2] * track.box[3]))

    def _restart(self, jitter: float) -> None:
        self._origin = self._track.visible_box
        self._jitter = jitter
        self._furthest = 0.0
        """That it has been from its origin, in pixels."""
        self._travel = self._change = self._backlog = 0.0

    def update(self, now: MotionFilter) -> bool:
        """Take in this frame's sighting, and say whether the track is motion."""
        track = self._track
        area, clock = track.area, track.seen
        if clock - self._moved < REST_SECONDS:
            self._moving_area = max(self._moving_area, area)
            return True
        if area > SURGE * self._last_area and self._moved == -inf:
            self._presence = track.steadiness = 0
            self._restart(JITTER * sqrt(area))
        self._last_area = area
        advance = self._advance()
        counts = (now.settled or self._is_looming) and area >= now.min_area
        if not now.settled and not self._is_looming:
            self._restart(self._jitter)
        if counts:
            self._add(now, advance)
            if self._is_enough(now):
                fade = AREA_FADE * exp(-self._furthest / sqrt(track.box[2] * track.box[3]) / AREA_SIDES)
                self._moving_area = max(area, fade * self._moving_area)
                self._moved = clock
                self._restart(0)
        is_remnant = area < REMNANT_SHARE * self._moving_area and not track.is_merged
        if clock - self._moved <= (REMNANT_SECONDS if is_remnant else now.still_seconds):
            return True
        self._moved = -inf
        if counts and advance:
            now.candidates.append(area)
        return False

    def _add(self, now: MotionFilter, advance: float) -> None:
        track = self._track
        size, distinctness = min(track.area / now.unit_area, LARGEST_SIZE), now.distinctness(track)
        certainty = weight = 1.0
        if now.settled:
            sureness = min((track.confidence - 0.5) / (SURE - 0.5), 1)
            # A small object is all edge, so less confidence is asked of it than of a large one.
            certainty = sureness ** (SMALL_POWER + LARGE_POWER * min(sqrt(size), 1))
            leniency = max(min(DIM_SIZE / size, 1) ** 2, DIM_CHANGE * track.change)
            weight = max(certainty, leniency * sureness**SMALL_POWER) * now.course(track) * distinctness
            weight *= PLAIN_TRUST if now.is_plain else 1
            self._is_looming = size == LARGEST_SIZE and track.confidence >= LOOMING and not now.is_plain
        lively = LIVELY * min(now.interval / LIVELY_SECONDS, 1)
        if size > 1 and track.change < lively and not now.is_plain:
            certainty *= max(track.change / lively, LIFELESS)
        pace = max(certainty * min(size, 1) / self._wait, 1 / LONGEST_WAIT_SECONDS)
        self._presence += distinctness * pace * now.interval
        has_jumped = advance > JITTER and track.change < advance * LIVELY and not now.is_plain
        if has_jumped and (size > 1 or track.is_merged):
            advance = 0  # The picture has not: the mask has gained a piece, or the template has slipped.
        self._add_movement(weight, size, advance, min(now.interval, QUICKEST_SECONDS))

    def _add_movement(self, weight: float, size: float, advance: float, elapsed: float) -> None:
        track = self._track
        most = elapsed / QUICKEST_SECONDS
        # Slow things advance a cell at a time, so a step is spread over the next frames. A leap is lost.
        rate, step = TRAVEL_GAIN * weight * sqrt(size), FULL_SPEED * elapsed
        backlog = min(self._backlog + advance, step + JITTER)
        step = min(backlog, step, most / rate) if rate else backlog
        travel, self._backlog = rate * step, backlog - step
        change = min(CHANGE_GAIN * weight * size * track.change * elapsed, most - travel)
        self._travel += travel
        self._change += change - self._change * elapsed / CHANGE_SECONDS
        if self._travel + self._change >= TENTATIVE:
            track.is_established = True

    def _is_enough(self, now: MotionFilter) -> bool:
        age = self._track.seen - self._track.born
        needed = 1 if self._moved == -inf else RENEWAL
        has_moved = self._presence >= 1 and self._travel + self._change >= needed
        meets_settings = age >= now.confirm_seconds and self._furthest >= now.min_travel
        return meets_settings and (has_moved or age >= now.lasting_seconds)

    def _advance(self) -> float:
        """By how many sides it has gone further than before. Swaying and flicker soon go no further."""
        x, y, width, height = self._track.visible_box
        left, top, old_width, old_height = self._origin
        if width * height < REMNANT_SHARE * old_width * old_height:
            self._restart(JITTER * sqrt(width * height))  # It began as something else, such as a ghost.
            return 0
        gone = hypot(_gone(x - left, width - old_width), _gone(y - top, height - old_height))
        if gone <= self._furthest:
            return 0
        before, self._furthest = max(self._furthest, self._jitter), gone
        return max(gone - before, 0) / sqrt(width * height)


def _gone(shift: int, growth: int) -> float:
    """Along one axis, given the shift of a box's low edge. A ghost that only shrinks has gone nowhere."""
    centre = abs(shift + growth / 2)
    return centre + GROWTH_CREDIT * growth if growth > 0 else max(centre + growth / 2, 0)
