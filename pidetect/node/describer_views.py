"""Chooses a few good views of each object, from snapshots a moment apart."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from pidetect.camera.frame import Frame
from pidetect.detect.align import align, side
from pidetect.detect.bodies import Body, Snapshot, find_bodies
from pidetect.detect.describe import Features, describe
from pidetect.mqtt.views import MIN_FEATURES, View
from pidetect.scene.areas import ignored_pixels
from pidetect.scene.observation import Observation, SceneObject
from pidetect.settings.scene import Polygon

SAMPLE_SECONDS = 0.15
REMEMBERED_SAMPLES = 6
"""A slow object has hardly moved since the last sample, so it is compared with one this far back."""
LOOKS_PER_SAMPLE = 3
BACK_OFF = 1.25
"""Each look at an object comes this much longer after the last, up to the next constant."""
MAX_WAIT_SECONDS = 2.0
FORGET_SECONDS = 1.0
PARTIAL_SECONDS = 3.0
"""A view cut by the frame's edge waits this long for a whole one to take its place."""
MAX_VIEWS = 5
"""Of one thing. After that only something else that turns up under the same id gets a view."""
ALIKE_PLACES = 0.08
ALIKE_SIZE = 1.2
"""A view adds nothing to one that it matches at so many places a feature, if so close in size."""


@dataclass(frozen=True, slots=True, eq=False)
class Sample:
    """A frame with its own copy of the picture, and what was seen in it."""

    frame: Frame
    observation: Observation
    ignore: tuple[Polygon, ...]


@dataclass(frozen=True, slots=True, eq=False)
class _Look:
    frame: int
    time: float
    features: Features

    @property
    def worth(self) -> float:
        return len(self.features) * side(self.features.outline)


@dataclass(slots=True)
class _Followed:
    id: int
    seen: float
    next_look: float = -math.inf
    wait: float = SAMPLE_SECONDS / 2
    published: deque[Features] = field(default_factory=lambda: deque(maxlen=MAX_VIEWS))
    seen_whole: bool = False
    partial: _Look | None = None
    partial_due: float = math.inf


class ViewChooser:
    def __init__(self, camera: str, run: str) -> None:
        self._camera, self._run = camera, run
        self._history: deque[Snapshot] = deque(maxlen=REMEMBERED_SAMPLES)
        self._followed: dict[int, _Followed] = {}

    def consider(self, sample: Sample) -> Iterator[View]:
        """The views that this sample makes worth publishing."""
        clock, objects = sample.frame.clock, sample.observation.objects
        now = _snapshot(sample)
        if self._history and self._history[-1].grey.shape != now.grey.shape:
            self._history.clear()
        for each in objects:
            self._followed.setdefault(each.id, _Followed(each.id, clock)).seen = clock
        due = [each for each in objects if each.confirmed and self._followed[each.id].next_look <= clock]
        due.sort(key=lambda each: self._followed[each.id].next_look)
        for each in due[:LOOKS_PER_SAMPLE]:
            yield from self._look_at(each, now, sample.frame)
        self._history.append(now)
        for followed in list(self._followed.values()):
            gone = abs(clock - followed.seen) > FORGET_SECONDS
            if gone or clock >= followed.partial_due:
                yield from self._release_partial(followed)
            if gone:
                del self._followed[followed.id]

    def finish(self) -> Iterator[View]:
        """The views that were waiting for a better one, now that none is coming."""
        for followed in self._followed.values():
            yield from self._release_partial(followed)
        self._followed.clear()
        self._history.clear()

    def _look_at(self, seen: SceneObject, now: Snapshot, frame: Frame) -> Iterator[View]:
        followed = self._followed[seen.id]
        followed.next_look = frame.clock + followed.wait
        followed.wait = min(followed.wait * BACK_OFF, MAX_WAIT_SECONDS)
        for body in self._bodies(seen, now):
            look = _Look(frame.index, frame.time, describe(now.grey, body.region, now.keypoints))
            if len(look.features) < MIN_FEATURES:
                continue
            if body.whole:
                followed.seen_whole = True
                yield from self._publish_if_new(followed, look)
            elif followed.partial is None or look.worth > followed.partial.worth:
                followed.partial = look
                followed.partial_due = min(followed.partial_due, frame.clock + PARTIAL_SECONDS)

    def _bodies(self, seen: SceneObject, now: Snapshot) -> list[Body]:
        if not self._history:
            return []
        latest, oldest = self._history[-1], self._history[0]
        bodies = list(find_bodies(now, latest, seen.box))
        return bodies if bodies or oldest is latest else list(find_bodies(now, oldest, seen.box))

    def _release_partial(self, followed: _Followed) -> Iterator[View]:
        look, followed.partial, followed.partial_due = followed.partial, None, math.inf
        if look and not followed.seen_whole:
            yield from self._publish_if_new(followed, look)

    def _publish_if_new(self, followed: _Followed, look: _Look) -> Iterator[View]:
        enough = len(followed.published) == MAX_VIEWS
        if any(_repeats(look.features, earlier, enough) for earlier in followed.published):
            return
        followed.published.append(look.features)
        x, y, angles = look.features.keypoints.astype(float).clip(0).T
        yield View(
            v=1,
            camera=self._camera,
            run=self._run,
            frame=look.frame,
            time=look.time,
            object=followed.id,
            keypoints=list(
                zip(
                    x.round(1).tolist(), y.round(1).tolist(), (angles.astype(int) % 360).tolist(), strict=True
                )
            ),
            descriptors=look.features.descriptors.tobytes(),
        )


def _repeats(features: Features, earlier: Features, loosely: bool) -> bool:
    alignment = align(features, earlier)
    if alignment is None or loosely:
        return alignment is not None
    grown = side(features.outline) / side(earlier.outline)
    return alignment.places >= ALIKE_PLACES * len(features) and 1 / ALIKE_SIZE < grown < ALIKE_SIZE


def _snapshot(sample: Sample) -> Snapshot:
    """The sample with its ignored areas blacked out, so that nothing in them can reach a descriptor."""
    grey, result = sample.frame.grey(), sample.observation.result
    scenery = result.keypoints[~result.foreground]
    if sample.ignore:
        ignored = ignored_pixels(sample.ignore, *grey.shape)
        grey = np.where(ignored, np.uint8(0), grey)
        scenery = scenery[~ignored[scenery[:, 1], scenery[:, 0]]]
    return Snapshot(grey, result.mask, result.keypoints[result.foreground], scenery)
