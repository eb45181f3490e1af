"""Decides which of the looks at one object are worth publishing."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pidetect.mqtt.messages import V
from pidetect.mqtt.views import View
from pidetect.recognition.features import OrbFeatures
from pidetect.recognition.matching import align, side

MAX_VIEWS = 4
"""Of one thing. After that, only something else that turns up under the same id is published."""
ALIKE_PLACES = 30
ALIKE_SIZE = 1.15
"""A look adds nothing to a view that it matches at so many places, unless they differ so much in size."""
HOLD_SECONDS = 3.0
"""A look that the frame's edge cuts waits this long for a whole one to take its place."""
MAX_HELD = 3
MIN_WORTH = 0.4
"""It is then left out if it is worth less than this share of the best view so far."""


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    object: int
    frame: int
    time: float
    clock: float
    features: OrbFeatures
    whole: bool

    @property
    def size(self) -> float:
        return side(self.features.outline)

    @property
    def worth(self) -> float:
        return len(self.features) * self.size

    def message(self, camera: str, run: str) -> View:
        keypoints = self.features.keypoints.clip(0).tolist()
        return View(
            v=V,
            camera=camera,
            run=run,
            frame=self.frame,
            time=round(self.time, 3),
            object=self.object,
            keypoints=[(round(x, 1), round(y, 1), round(angle) % 360) for x, y, angle in keypoints],
            descriptors=self.features.descriptors.tobytes(),
        )


class ViewSelector:
    """One id may stand for several things, since the tracker takes things that touch for one."""

    def __init__(self) -> None:
        self._published: deque[Candidate] = deque(maxlen=MAX_VIEWS)
        self._held: list[Candidate] = []

    def offer(self, look: Candidate) -> bool:
        """Whether to publish the look now."""
        if not look.whole:
            self._hold(look)
            return False
        if any(self._repeats(look, earlier) for earlier in self._published):
            return False
        self._published.append(look)
        return True

    def release(self, clock: float) -> Iterator[Candidate]:
        """The held looks whose wait is over, if no published view shows the same."""
        for look in [look for look in self._held if clock >= look.clock + HOLD_SECONDS]:
            self._held.remove(look)
            if not any(
                look.worth < MIN_WORTH * earlier.worth or align(look.features, earlier.features)
                for earlier in self._published
            ):
                self._published.append(look)
                yield look

    def _hold(self, look: Candidate) -> None:
        rival = next((held for held in self._held if align(look.features, held.features)), None)
        if rival:
            self._held.remove(rival)
            look = replace(max(look, rival, key=lambda each: each.worth), clock=rival.clock)
        self._held = sorted([*self._held, look], key=lambda each: -each.worth)[:MAX_HELD]

    def _repeats(self, look: Candidate, earlier: Candidate) -> bool:
        alignment = align(look.features, earlier.features)
        if alignment is None:
            return False
        alike = alignment.places >= ALIKE_PLACES and 1 / ALIKE_SIZE < look.size / earlier.size < ALIKE_SIZE
        return alike or len(self._published) == MAX_VIEWS
