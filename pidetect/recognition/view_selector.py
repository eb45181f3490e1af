"""Selects the views of one object that are worth publishing."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pidetect.mqtt.messages import V
from pidetect.mqtt.views import View
from pidetect.recognition.features import OrbFeatures, Outline
from pidetect.recognition.matching import align, equivalent_side

MAX_VIEWS = 4
"""Views published of one thing. After that, only a different thing under the same id is published."""
DUPLICATE_PLACES = 30
"""A candidate that matches a published view at this many places is a duplicate, if of similar size."""
DUPLICATE_SIZE_RATIO = 1.15
"""Sizes within this ratio are similar: a little under one step of the image pyramid."""
HOLD_SECONDS = 3.0
"""How long a candidate that the frame's edge cuts waits for a whole one to replace it."""
MAX_HELD = 3
"""Candidates that wait at once: one for each body that a box can hold."""
MIN_QUALITY = 0.4
"""A held candidate is dropped if its quality is under this share of a published view's."""


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    object: int
    frame: int
    time: float
    clock: float
    features: OrbFeatures
    whole: bool
    outline: Outline = ()

    @property
    def size(self) -> float:
        return equivalent_side(self.features.outline)

    @property
    def quality(self) -> float:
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
            outline=self.outline,
        )


class ViewSelector:
    """One id may stand for several things, since the tracker takes things that touch for one."""

    def __init__(self) -> None:
        self._published: deque[Candidate] = deque(maxlen=MAX_VIEWS)
        self._held: list[Candidate] = []

    def offer(self, candidate: Candidate) -> bool:
        """Whether to publish the candidate now."""
        if not candidate.whole:
            self._hold(candidate)
            return False
        if any(self._is_duplicate(candidate, earlier) for earlier in self._published):
            return False
        self._published.append(candidate)
        return True

    def release(self, clock: float) -> Iterator[Candidate]:
        """The held candidates whose wait is over, if no published view shows the same."""
        for candidate in [candidate for candidate in self._held if clock >= candidate.clock + HOLD_SECONDS]:
            self._held.remove(candidate)
            if not any(
                candidate.quality < MIN_QUALITY * earlier.quality
                or align(candidate.features, earlier.features)
                for earlier in self._published
            ):
                self._published.append(candidate)
                yield candidate

    def _hold(self, candidate: Candidate) -> None:
        same = next((held for held in self._held if align(candidate.features, held.features)), None)
        if same:
            self._held.remove(same)
            candidate = replace(max(candidate, same, key=lambda each: each.quality), clock=same.clock)
        self._held = sorted([*self._held, candidate], key=lambda each: -each.quality)[:MAX_HELD]

    def _is_duplicate(self, candidate: Candidate, earlier: Candidate) -> bool:
        alignment = align(candidate.features, earlier.features)
        if alignment is None:
            return False
        alike = (
            alignment.places >= DUPLICATE_PLACES
            and 1 / DUPLICATE_SIZE_RATIO < candidate.size / earlier.size < DUPLICATE_SIZE_RATIO
        )
        return alike or len(self._published) == MAX_VIEWS
