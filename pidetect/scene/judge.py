"""Decides which tracks are motion, and for how long they stay so."""

from math import inf

from pidetect.scene.blobs import Blob
from pidetect.scene.boxes import are_alike, extent, likeness
from pidetect.scene.course import Demands, meets
from pidetect.scene.track import Proof, Track
from pidetect.settings.scene import SceneSettings

SMALL_AREA = 0.003
SMALLISH_AREA = 0.006
LARGE_AREA = 0.02
"""As shares of the picture. The smaller a thing is, the more evidence it needs."""
RAGGED_FILL = 0.4
"""Something that fills less of its box is doubted, as a small thing is, unless it is large."""
CROWD = 5
CROWD_FACTOR = 5
CROWD_SECONDS = 1.5
"""Where there are so many patches, anything less than so many times the size of the last is doubted too."""
LONE_FALL_WAIT = 4
"""In a crowd, only large things may be falling. Alone, a small one waits so many times as long."""
RIM = 0.02
LOOMING_BORDERS = 3
LOOMING_WAIT = 3
"""Something that reaches the picture's rim on so many sides may be about to cover it, and waits longer."""
MIN_PRESENCE = 0.8
"""A track that is seen in fewer of the frames may be a chance row of separate things."""
JITTER_FACTOR = 3
"""Something whose outline jumps about must go this many jumps further."""
ALIKE = 0.15
ALIKE_SIGHTINGS = 5
ALIKE_TRAVEL = 3
"""Or it may show so many boxes of one size, over so many times the usual way."""

RENEWAL_SECONDS = 1.0
"""How often a confirmed track is judged again."""
REMNANT_SHARE = 0.2
"""With less than this of the area that it moved with, a track is on something that its object left behind."""
RESTING_LIKENESS = 0.4
RESTING_SECONDS = 0.5
RESTLESS_SECONDS = 3.0
"""A track that neither advances nor rests for this long has strayed onto rain, or an insect."""
STILL_GRACE_SECONDS = 10.0


class Judge:
    def __init__(self, settings: SceneSettings, still_seconds: float, height: int, width: int) -> None:
        self._height, self._width = height, width
        self._rim = RIM * max(height, width)
        self._seconds = settings.confirm_seconds
        self._travel = settings.min_travel * max(height, width)
        self._small = SMALL_AREA * height * width
        self._smallish = SMALLISH_AREA * height * width
        self._large = LARGE_AREA * height * width
        self._patience = still_seconds + STILL_GRACE_SECONDS
        self._crowd_area = 0.0
        self._crowd_seen = -inf
        self._clock = 0.0

    def review(self, tracks: list[Track], blobs: list[Blob], clock: float, settled: bool) -> None:
        """Set `confirmed` on each of the tracks seen in this frame."""
        self._crowd_area *= 0.5 ** (abs(clock - self._clock) / CROWD_SECONDS)
        self._clock = clock
        if settled and len(blobs) >= CROWD:
            self._crowd_seen = clock
            lesser = [blob.area for blob in blobs[CROWD - 1 :]]
            clump = min(self._large, 2 * sum(lesser))  # The thicker the snow, the more flakes clump.
            self._crowd_area = max(self._crowd_area, CROWD_FACTOR * lesser[0], clump)
        for track in tracks:
            if not settled:
                track.trail.clear()
            if track.proof and not self._still_holds(track, track.proof, clock):
                track.proof = None
            is_due = not track.proof or clock - track.proof.moved >= RENEWAL_SECONDS
            if is_due and track.trail and track.trail[-1].clock == clock and self._has_moved(track):
                track.proof = Proof(clock, track.least_area, track.box)
                del track.trail[:-1]

    def _still_holds(self, track: Track, proof: Proof, clock: float) -> bool:
        if track.area >= REMNANT_SHARE * proof.area:
            proof.whole = clock
        elif self._borders_touched(track):
            return False
        if likeness(track.box, proof.place) < RESTING_LIKENESS:
            proof.place, proof.arrived = track.box, clock
        elif clock - proof.arrived >= RESTING_SECONDS:
            proof.rested = clock
        return (
            clock - proof.whole <= RENEWAL_SECONDS
            and clock - proof.rested <= RESTLESS_SECONDS + 2 * self._seconds
            and clock - proof.moved <= self._patience
        )

    def _borders_touched(self, track: Track) -> int:
        left, top, right, bottom = track.box
        return (
            (left <= self._rim)
            + (top <= self._rim)
            + (right >= self._width - self._rim)
            + (bottom >= self._height - self._rim)
        )

    def _demands_on(self, track: Track) -> Demands:
        area = track.least_area
        is_large = area >= self._large
        is_ragged = not is_large and track.area < RAGGED_FILL * extent(track.box)
        crowded = area < self._crowd_area
        borders = self._borders_touched(track)
        peeping = area < self._smallish and borders > 0  # Perhaps the tip of a branch or a shadow outside.
        doubted = crowded or is_ragged or peeping or area < self._small
        looming = is_large and borders >= LOOMING_BORDERS
        return Demands(
            sightings=5 if doubted else 3 if is_large else 4,
            seconds=self._seconds * (LOOMING_WAIT if looming else 2 if doubted else 1),
            travel=self._travel * (2 if crowded or peeping else 1) * (1 + 1j),
            doubted=doubted,
            fall_seconds=self._fall_seconds(area),
        )

    def _fall_seconds(self, area: int) -> float:
        if area < self._large and abs(self._clock - self._crowd_seen) < CROWD_SECONDS:
            return inf
        return LONE_FALL_WAIT * self._seconds if area < self._smallish else 0

    def _has_moved(self, track: Track) -> bool:
        now, demands = track.trail[-1], self._demands_on(track)
        if not self._travel:
            followed = now.clock - track.trail[0].clock
            return len(track.trail) >= demands.sightings and followed >= demands.seconds
        if track.presence < MIN_PRESENCE:
            return False
        allowance = JITTER_FACTOR * track.jitter
        if meets(track.trail, demands._replace(travel=demands.travel + allowance)):
            return True
        # Rain or ripples that keep touching an object spoil its box, but not in every frame.
        return abs(allowance) > self._travel and meets(
            [sighting for sighting in track.trail if are_alike(sighting.box, now.box, ALIKE)],
            demands._replace(sightings=ALIKE_SIGHTINGS, travel=ALIKE_TRAVEL * demands.travel),
        )
