"""Extracts views of each object, from pairs of frames that are a moment apart."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from pidetect.arrays import Mask
from pidetect.frame import Frame
from pidetect.mqtt.views import MIN_FEATURES, View
from pidetect.recognition.features import describe
from pidetect.recognition.rigid_motion import MIN_MATCHES, MaskedFrame, RigidBody, find_rigid_bodies, within
from pidetect.recognition.view_selector import Candidate, ViewSelector
from pidetect.scene.areas import ignored_pixels
from pidetect.scene.observation import Observation, SceneObject
from pidetect.scene.outline import outline_of
from pidetect.settings.scene import Polygon
from pidetect.settings.schema import Settings

SAMPLE_SECONDS = 0.15
"""The least time between sampled frames, which bounds the cost."""
REMEMBERED_SAMPLES = 6
"""A slow object has hardly moved since the last sample, so it is compared with one this many back."""
OBJECTS_PER_SAMPLE = 2
"""Objects examined in one sample. The others take their turn in the next."""
BACK_OFF = 1.25
"""The factor by which the wait between examinations of one object grows."""
MAX_WAIT_SECONDS = 2.0
"""The longest such wait."""
FORGET_SECONDS = 1.0
"""An object that has not been seen for this long is gone."""
MIN_CONFIDENCE = 0.7
"""For an object that is not confirmed. What gets into the mask of leaves has less."""
MIN_TRAVEL = 0.15
"""The share of its size that an isolated body must travel, if its object is not confirmed."""
MIN_TRAVEL_AMID_MOTION = 0.5
"""The same for a body whose surroundings move too, as foliage does."""


@dataclass(frozen=True, slots=True, eq=False)
class Sample:
    """A frame with its own copy of the picture, and what was seen in it."""

    frame: Frame
    observation: Observation
    ignore: tuple[Polygon, ...]


class Sampler:
    """Picks the frames that are examined: a few a second, while there is an object."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._last = -math.inf

    def take(self, frame: Frame, observation: Observation) -> Sample | None:
        if not observation.objects or abs(frame.clock - self._last) < SAMPLE_SECONDS:
            return None
        self._last = frame.clock
        return Sample(frame.showing(frame.planes[0].copy()), observation, self.settings.scene.ignore)


@dataclass(slots=True)
class _ObjectState:
    seen: float
    due: float = -math.inf
    wait: float = SAMPLE_SECONDS / 2
    selector: ViewSelector = field(default_factory=ViewSelector)


class ViewExtractor:
    def __init__(self, camera: str, run: str) -> None:
        self._camera, self._run = camera, run
        self._history: deque[MaskedFrame] = deque(maxlen=REMEMBERED_SAMPLES)
        self._objects: dict[int, _ObjectState] = {}
        self._ignore: tuple[Polygon, ...] = ()
        self._visible: Mask = np.zeros((0, 0), np.uint8)

    def extract(self, sample: Sample) -> Iterator[View]:
        """The views that this sample makes worth publishing."""
        clock, objects = sample.frame.clock, sample.observation.objects
        now = self._masked(sample)
        for each in objects:
            self._objects.setdefault(each.id, _ObjectState(clock)).seen = clock
        settled = sample.observation.result.settled
        trusted = [
            each for each in objects if each.confirmed or (settled and each.confidence >= MIN_CONFIDENCE)
        ]
        for each in self._due(trusted, now, clock):
            yield from map(self._message, self._examine(each, now, sample.frame))
        self._history.append(now)
        for object_id, state in list(self._objects.items()):
            gone = abs(clock - state.seen) > FORGET_SECONDS
            yield from map(self._message, state.selector.release(math.inf if gone else clock))
            if gone:
                del self._objects[object_id]

    def finish(self) -> Iterator[View]:
        """The views that were waiting for better ones, now that none is coming."""
        self._history.clear()
        while self._objects:
            yield from map(self._message, self._objects.popitem()[1].selector.release(math.inf))

    def _masked(self, sample: Sample) -> MaskedFrame:
        """The sample with its ignored areas blacked out, so that nothing in them can reach a descriptor."""
        grey, result = sample.frame.grey(), sample.observation.result
        if (grey.shape, sample.ignore) != (self._visible.shape, self._ignore):
            self._history.clear()
            self._objects.clear()
            self._ignore = sample.ignore
            self._visible = ~ignored_pixels(sample.ignore, *grey.shape) * np.uint8(255)
        x, y = result.keypoints.T
        background = result.keypoints[~result.foreground & (self._visible[y, x] > 0)]
        return MaskedFrame(grey & self._visible, result.mask, result.keypoints[result.foreground], background)

    def _due(self, objects: list[SceneObject], now: MaskedFrame, clock: float) -> list[SceneObject]:
        due = [
            each
            for each in objects
            if self._objects[each.id].due <= clock and within(now.keypoints, each.box).sum() >= MIN_MATCHES
        ]
        due.sort(key=lambda each: (not each.confirmed, self._objects[each.id].due))
        return due[:OBJECTS_PER_SAMPLE] if self._history else []

    def _examine(self, seen: SceneObject, now: MaskedFrame, frame: Frame) -> Iterator[Candidate]:
        state = self._objects[seen.id]
        state.due = frame.clock + state.wait
        state.wait = min(state.wait * BACK_OFF, MAX_WAIT_SECONDS)
        # All within a body's region moves with it, even where the mask has a hole.
        keypoints = np.vstack([now.keypoints, now.background])
        for body in self._bodies(seen, now):
            features = describe(now.grey, body.region & self._visible, keypoints)
            shape = (body.region & now.mask) > 0
            outline = tuple(outline_of(shape)) if shape.any() else ()
            candidate = Candidate(
                seen.id, frame.index, frame.time, frame.clock, features, body.whole, outline
            )
            if len(features) >= MIN_FEATURES and state.selector.offer(candidate):
                yield candidate

    def _bodies(self, seen: SceneObject, now: MaskedFrame) -> list[RigidBody]:
        for before in dict.fromkeys((self._history[-1], self._history[0])):
            found = find_rigid_bodies(now, before, seen.box)
            if bodies := [body for body in found if _is_foreground(body, seen)]:
                return bodies
        return []

    def _message(self, candidate: Candidate) -> View:
        return candidate.message(self._camera, self._run)


def _is_foreground(body: RigidBody, seen: SceneObject) -> bool:
    """Whether it moves too far, or too cleanly, to be swaying background."""
    if body.isolated:
        return seen.confirmed or body.travel >= MIN_TRAVEL
    return seen.confirmed and body.travel >= MIN_TRAVEL_AMID_MOTION
