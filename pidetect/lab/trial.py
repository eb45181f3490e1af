"""Runs many settings over one example, which is decoded once, and compares their motion with its labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from typing import NamedTuple

from pidetect.arrays import Flags
from pidetect.detect.result import FOREGROUND_CONFIDENCE, Result
from pidetect.lab.examples import Example
from pidetect.lab.parallel import Tick
from pidetect.lab.scoring import Score
from pidetect.pipeline import Pipeline
from pidetect.scene.areas import inside
from pidetect.scene.observation import Observation
from pidetect.scene.scene import Scene
from pidetect.settings.schema import Settings

VISIT_SECONDS = 1.0
"""Labelled objects this near in time are one visit, and a shorter visit may be missed."""


class Detection(NamedTuple):
    """How one visit was noticed."""

    clock: float = inf
    """When there first was motion."""
    amount: int = 0
    """The area of the boxes that were motion, summed over its frames."""


@dataclass
class Trial:
    """What one choice of settings made of one example."""

    visits: list[Detection]
    false_alarms: int
    f1: float | None
    """The mask's, where there are masks."""


@dataclass
class _Labels:
    visits: list[tuple[float, float]] = field(default_factory=list)
    start: float = inf
    """Nothing before this is judged."""

    def add(self, positive: Flags, clock: float) -> None:
        self.start = min(self.start, clock)
        if positive.any():
            is_new = not self.visits or clock - self.visits[-1][1] > VISIT_SECONDS
            self.visits.append((clock if is_new else self.visits.pop()[0], clock))


class _Run:
    """One choice of settings, and the motion that it finds in a zone or, for None, the whole frame."""

    def __init__(self, settings: Settings, zone: str | None) -> None:
        self.scene = Scene(settings.scene, settings.detector.still_seconds)
        self._zone = zone
        self._starts: list[float] = []
        self._motion: list[Detection] = []

    def add(self, seen: Observation, clock: float) -> None:
        starts = [clock for event in seen.events if event.type == "start" and event.zone == self._zone]
        moving = [each for each in seen.objects if each.confirmed and self._zone in (None, *each.zones)]
        self._starts += starts
        if starts or moving:
            self._motion.append(Detection(clock, sum(each.box[2] * each.box[3] for each in moving)))

    def judged(self, labels: _Labels, f1: float | None) -> Trial:
        def is_during(clock: float, visit: tuple[float, float]) -> bool:
            return visit[0] - VISIT_SECONDS <= clock <= visit[1] + VISIT_SECONDS

        visits = []
        for visit in labels.visits:
            if visit[1] - visit[0] >= VISIT_SECONDS:
                motion = [each for each in self._motion if is_during(each.clock, visit)]
                visits.append(
                    Detection(motion[0].clock if motion else inf, sum(each.amount for each in motion))
                )
        false = [clock for clock in self._starts if not any(is_during(clock, each) for each in labels.visits)]
        return Trial(visits, sum(clock >= labels.start for clock in false), f1)


def run_trials(example: Example, choices: Sequence[Settings], zone: str | None, tick: Tick) -> list[Trial]:
    """Choices that have the same `[detector]` share one. They must all have the same camera and areas."""
    pipelines = {each.detector: Pipeline(each) for each in choices}
    scores = {detector: Score() for detector in pipelines}
    runs = [(each.detector, _Run(each, zone)) for each in choices]
    labels = _Labels([(0, inf)] if example.has_motion else [], 0 if isinstance(example.source, Path) else inf)
    for frame, truth in example.samples(choices[0].camera):
        results = {detector: pipeline.segment(frame) for detector, pipeline in pipelines.items()}
        is_empty = {detector: _is_empty(result) for detector, result in results.items()}
        for detector, run in runs:
            if is_empty[detector] and run.scene.is_idle:
                run.scene.skip_to(frame.clock, results[detector])
            else:
                run.add(run.scene.observe(results[detector], frame), frame.clock)
        if truth:
            for detector, result in results.items():
                scores[detector].add(result, truth)
            within = inside(choices[0].scene.zones[zone], frame.height, frame.width) if zone else True
            labels.add(truth.positive & within, frame.clock)
        tick()
    return [run.judged(labels, scores[detector].mask.f1) for detector, run in runs]


def _is_empty(result: Result) -> bool:
    return not result.scene_change and bool(result.confidence.max() < FOREGROUND_CONFIDENCE)
