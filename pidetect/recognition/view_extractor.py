"""Takes views of each object, from snapshots a moment apart."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from pidetect.arrays import Mask
from pidetect.frame import Frame
from pidetect.mqtt.views import MIN_FEATURES, View
from pidetect.recognition.features import describe
from pidetect.recognition.rigid_motion import MIN_MATCHES, Body, MaskedFrame, find_bodies, within
from pidetect.recognition.view_selector import Candidate, ViewSelector
from pidetect.scene.areas import ignored_pixels
from pidetect.scene.observation import Observation, SceneObject
from pidetect.settings.scene import Polygon
from pidetect.settings.schema import Settings

SAMPLE_SECONDS = 0.15
REMEMBERED_SAMPLES = 6
"""A slow object has hardly moved since the last sample, so it is compared with one this far back."""
LOOKS_PER_SAMPLE = 2
BACK_OFF = 1.25
"""Each look at an object comes this much longer after the last, up to the next constant."""
MAX_WAIT_SECONDS = 2.0
FORGET_SECONDS = 1.0
MIN_TRAVEL = 0.15
MIN_TRAVEL_IN_COMPANY = 0.5
"""Shares of its size that a body must travel: if its object is not confirmed, or if it is not alone."""


@dataclass(frozen=True, slots=True, eq=False)
class Sample:
    """A frame with its own copy of the picture, and what was seen in it."""

    frame: Frame
    observation: Observation
    ignore: tuple[Polygon, ...]


class Sampler:
    """Picks the frames that are looked at: a few a second, while there is an object."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._last = -math.inf

    def take(self, frame: Frame, observation: Observation) -> Sample | None:
        if not observation.objects or abs(frame.clock - self._last) < SAMPLE_SECONDS:
            return None
        self._last = frame.clock
        return Sample(
            replace(frame, planes=(frame.planes[0].copy(),)), observation, self.settings.scene.ignore
        )


@dataclass(slots=True)
class _Followed:
    seen: float
    next_look: float = -math.inf
    wait: float = SAMPLE_SECONDS / 2
    album: ViewSelector = field(default_factory=ViewSelector)


class ViewExtractor:
    def __init__(self, camera: str, run: str) -> None:
        self._camera, self._run = camera, run
        self._history: deque[MaskedFrame] = deque(maxlen=REMEMBERED_SAMPLES)
        self._followed: dict[int, _Followed] = {}
        self._ignore: tuple[Polygon, ...] = ()
        self._visible: Mask = np.zeros((0, 0), np.uint8)

    def consider(self, sample: Sample) -> Iterator[View]:
        """The views that this sample makes worth publishing."""
        clock, objects = sample.frame.clock, sample.observation.objects
        now = self._snapshot(sample)
        for each in objects:
            self._followed.setdefault(each.id, _Followed(clock)).seen = clock
        trusted = [each for each in objects if each.confirmed or sample.observation.result.settled]
        for each in self._due(trusted, now, clock):
            yield from map(self._message, self._look_at(each, now, sample.frame))
        self._history.append(now)
        for object_id, followed in list(self._followed.items()):
            gone = abs(clock - followed.seen) > FORGET_SECONDS
            yield from map(self._message, followed.album.release(math.inf if gone else clock))
            if gone:
                del self._followed[object_id]

    def finish(self) -> Iterator[View]:
        """The views that were waiting for better ones, now that none is coming."""
        self._history.clear()
        while self._followed:
            yield from map(self._message, self._followed.popitem()[1].album.release(math.inf))

    def _snapshot(self, sample: Sample) -> MaskedFrame:
        """The sample with its ignored areas blacked out, so that nothing in them can reach a descriptor."""
        grey, result = sample.frame.grey(), sample.observation.result
        if (grey.shape, sample.ignore) != (self._visible.shape, self._ignore):
            self._history.clear()
            self._followed.clear()
            self._ignore = sample.ignore
            self._visible = ~ignored_pixels(sample.ignore, *grey.shape) * np.uint8(255)
        x, y = result.keypoints.T
        scenery = result.keypoints[~result.foreground & (self._visible[y, x] > 0)]
        return MaskedFrame(grey & self._visible, result.mask, result.keypoints[result.foreground], scenery)

    def _due(self, objects: list[SceneObject], now: MaskedFrame, clock: float) -> list[SceneObject]:
        due = [
            each
            for each in objects
            if self._followed[each.id].next_look <= clock
            and within(now.keypoints, each.box).sum() >= MIN_MATCHES
        ]
        due.sort(key=lambda each: (not each.confirmed, self._followed[each.id].next_look))
        return due[:LOOKS_PER_SAMPLE] if self._history else []

    def _look_at(self, seen: SceneObject, now: MaskedFrame, frame: Frame) -> Iterator[Candidate]:
        followed = self._followed[seen.id]
        followed.next_look = frame.clock + followed.wait
        followed.wait = min(followed.wait * BACK_OFF, MAX_WAIT_SECONDS)
        for body in self._bodies(seen, now):
            features = describe(now.grey, body.region & self._visible, now.keypoints)
            look = Candidate(seen.id, frame.index, frame.time, frame.clock, features, body.whole)
            if len(features) >= MIN_FEATURES and followed.album.offer(look):
                yield look

    def _bodies(self, seen: SceneObject, now: MaskedFrame) -> list[Body]:
        for before in dict.fromkeys((self._history[-1], self._history[0])):
            if bodies := [body for body in find_bodies(now, before, seen.box) if _convincing(body, seen)]:
                return bodies
        return []

    def _message(self, look: Candidate) -> View:
        return look.message(self._camera, self._run)


def _convincing(body: Body, seen: SceneObject) -> bool:
    """Whether it is surely not scenery that sways."""
    if body.alone:
        return seen.confirmed or body.travel >= MIN_TRAVEL
    return seen.confirmed and body.travel >= MIN_TRAVEL_IN_COMPANY
