"""One thing that is being followed."""

from math import inf
from typing import NamedTuple

from pidetect.scene.blobs import Blob
from pidetect.scene.boxes import Box, centre, length, moved, union

SMOOTHING_SECONDS = 0.2
MEMORY_FRAMES = 8
SUDDEN_GROWTH = 5
SAMPLE_SECONDS = 0.06
"""A trail takes at most one sighting in this time, so that it is judged alike at 15 and at 60 fps."""
MAX_SIGHTINGS = 24


class Sighting(NamedTuple):
    clock: float
    box: Box
    area: int


class Proof:
    """That a track has moved as an object does, and what it has done since."""

    def __init__(self, clock: float, area: int, place: Box) -> None:
        self.moved = clock
        self.area = area
        self.whole = clock
        """When it last had a fair part of that area."""
        self.place = place
        self.arrived = clock
        self.rested = clock
        """When it last kept to one place for a moment."""


class Track:
    def __init__(self, number: int, blob: Blob, clock: float) -> None:
        self.id = number
        self.box, self.area = blob
        self.shown = blob.box
        """The box to report: its own, or that of the blob which it shares with others."""
        self.velocity: complex | None = None
        self.jitter = 0j
        """How far, on average, it turns up from where it was expected, across and down."""
        self.presence = 1.0
        """In what share of the latest frames it was seen."""
        self._updates = 0
        self.seen = clock
        self.split = Sighting(-inf, *blob)
        """When it last broke into pieces, and what it was just before."""
        self.hidden_since: float | None = None
        """Since when it has shared a blob with another object."""
        self.trail = [Sighting(clock, *blob)]
        """Where it has been since it last proved that it moves."""
        self.zones_passed: dict[str, float] = {}
        """When it was last in each zone, until it is confirmed."""
        self.proof: Proof | None = None

    @property
    def confirmed(self) -> bool:
        return self.proof is not None

    @property
    def least_area(self) -> int:
        """Over its last three sightings, so that one swollen frame does not make it large."""
        return min(sighting.area for sighting in self.trail[-3:])

    def count_frame(self, clock: float) -> None:
        self.presence += ((self.seen == clock) - self.presence) / MEMORY_FRAMES

    def expected(self, clock: float) -> Box:
        return moved(self.box, self.velocity * (clock - self.seen)) if self.velocity else self.box

    def swept(self, clock: float, lengths: float) -> Box:
        """Where it is expected, and so many of its own lengths further on."""
        box = self.expected(clock)
        heading = self.velocity / abs(self.velocity) if self.velocity else 0
        return union(box, moved(box, heading * lengths * length(box)))

    def update(self, blob: Blob, clock: float) -> None:
        elapsed = clock - self.seen
        if elapsed > 0:
            measured = (centre(blob.box) - centre(self.box)) / elapsed
            known = measured if self.velocity is None else self.velocity
            error = (measured - known) * elapsed
            surprise = complex(abs(error.real), abs(error.imag))
            self._updates += 1
            self.jitter += (surprise - self.jitter) / min(self._updates, MEMORY_FRAMES)
            self.velocity = known + (measured - known) * elapsed / (elapsed + SMOOTHING_SECONDS)
        if blob.area > SUDDEN_GROWTH * self.area:
            self.trail.clear()  # Something else has swallowed it, and has yet to show that it moves.
        self.box = self.shown = blob.box
        self.area = blob.area
        self.seen = clock
        self.hidden_since = None
        if not self.trail or clock - self.trail[-1].clock >= SAMPLE_SECONDS:
            if len(self.trail) == MAX_SIGHTINGS:
                # Thinning the older half leaves a bounded trail that still reaches back for slow things.
                del self.trail[1 : MAX_SIGHTINGS // 2 : 2]
            self.trail.append(Sighting(clock, blob.box, blob.area))
