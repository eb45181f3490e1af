"""Searches the few settings that matter for those with the fewest misses and false alarms.

The detector runs as seldom as it can: scene settings are tried on its stored patches, and other detector
settings only if those leave errors, or if there are masks to score.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from math import log
from operator import attrgetter
from typing import TypeAlias

from pidetect.lab.examples import Errors, Example, Trace, trace
from pidetect.lab.labelled import LabelledVideo
from pidetect.lab.parallel import Tick, on_all_cores
from pidetect.lab.scoring import mean_of
from pidetect.settings.detector import DetectorSettings
from pidetect.settings.load import changed
from pidetect.settings.schema import Settings

Changes: TypeAlias = dict[str, object]
Progress: TypeAlias = Callable[[str, int | None], AbstractContextManager[Tick]]
"""Opens a progress bar, given its label and its number of ticks."""

SCENE_CHOICES: dict[str, tuple[float, ...]] = {
    "scene.min_area": (0.0001, 0.00025, 0.0005, 0.001, 0.002, 0.004, 0.008, 0.015, 0.03, 0.06),
    "scene.min_travel": (0.005, 0.012, 0.025, 0.05, 0.1, 0.2),
    "scene.confirm_seconds": (0.1, 0.2, 0.4, 0.8, 1.5, 3.0),
}
JOINT_STEPS = (-1, 1, -2, 2, -4, -8)
SENSITIVITIES = (0.5, 0.7, 1.0, 1.4, 2.0)
STILL_SECONDS = (10.0, 60.0, 300.0)
MISS_WEIGHT = 1.5
"""A missed visit is worse than a clip with false alarms."""
WORTHWHILE_F1 = 0.01


@dataclass(frozen=True)
class Outcome:
    settings: Settings
    errors: list[Errors]
    """For each example."""
    f1: float | None
    """The mean mask F1, where there are masks."""

    @property
    def misses(self) -> int:
        return sum(each.misses for each in self.errors)

    @property
    def false_alarms(self) -> int:
        return sum(each.false_alarms for each in self.errors)

    def beats(self, other: "Outcome") -> bool:
        mine, theirs = ((_cost(each.errors), each.false_alarms) for each in (self, other))
        return mine < theirs or (mine == theirs and (self.f1 or 0) >= (other.f1 or 0) + WORTHWHILE_F1)


def tune(examples: Sequence[Example], settings: Settings, progress: Progress) -> tuple[Outcome, Outcome]:
    """How the settings do now, and the best that were found."""
    search = _Search(examples, settings, progress)
    search.record([settings], "Detecting")
    before = search.outcome(settings)
    best = search.descend(before, [])
    has_masks = isinstance(examples[0].source, LabelledVideo)
    if has_masks or _cost(best.errors):
        choices = _detector_choices(settings, has_masks)
        search.record([changed(settings, choice) for choice in choices], "Trying other detector settings")
        other = search.descend(before, choices)
        best = other if other.beats(best) else best
        best = search.descend(best, choices)
    return before, search.pruned(best)


def _detector_choices(settings: Settings, has_masks: bool) -> list[Changes]:
    """Each is whole, so that one can follow another."""
    now = settings.detector
    pairs = [(value, now.still_seconds) for value in _nearest_first(SENSITIVITIES, now.sensitivity)]
    if has_masks:  # It changes how long episodes last, and not whether they start.
        pairs += [(now.sensitivity, value) for value in STILL_SECONDS]
    return [
        {"detector.mode": "auto", "detector.sensitivity": sensitivity, "detector.still_seconds": seconds}
        for sensitivity, seconds in pairs
    ]


class _Search:
    def __init__(self, examples: Sequence[Example], settings: Settings, progress: Progress) -> None:
        self._examples = examples
        self._settings = settings
        self._progress = progress
        lengths = [example.length() for example in examples]
        self._frames = sum(length or 0 for length in lengths) if all(lengths) else None
        self._traces: dict[DetectorSettings, Sequence[Trace]] = {}
        self._known: dict[tuple[object, ...], Errors] = {}

    def record(self, candidates: list[Settings], label: str) -> None:
        new = list({each.detector: each for each in candidates if each.detector not in self._traces}.values())
        min_area = min(self._settings.scene.min_area, *SCENE_CHOICES["scene.min_area"])
        with self._progress(label, self._frames) as tick:
            traces = on_all_cores(lambda each, tick: trace(each, new, min_area, tick), self._examples, tick)
        self._traces.update(zip((each.detector for each in new), zip(*traces, strict=True), strict=True))

    def outcome(self, settings: Settings, rival: Outcome | None = None) -> Outcome:
        """With a rival, it gives up, and returns the rival, as soon as it cannot equal it."""
        traces = self._traces[settings.detector]
        errors: dict[int, Errors] = {}
        # The rival's own failures first: they are the likeliest to fail again.
        order = sorted(range(len(traces)), key=lambda place: not (rival and any(rival.errors[place])))
        for place in order:
            key = (place, settings.detector, *(_value(settings, name) for name in SCENE_CHOICES))
            if key not in self._known:
                self._known[key] = traces[place].errors(settings)
            errors[place] = self._known[key]
            if rival and _cost(list(errors.values())) > _cost(rival.errors):
                return rival
        f1 = mean_of([each.score.mask.f1 for each in traces])
        return Outcome(settings, [errors[place] for place in sorted(errors)], f1)

    def descend(self, best: Outcome, detector_choices: list[Changes]) -> Outcome:
        """Make the one change that helps most, the smallest of equals, until none helps."""
        while True:
            start = best
            choices = detector_choices + (_scene_choices(start.settings) if _cost(start.errors) else [])
            with self._progress("Searching", len(choices)) as tick:
                for choice in choices:
                    if choice in detector_choices or _cost(best.errors):
                        tried = self.outcome(changed(start.settings, choice), best)
                        best = tried if tried.beats(best) else best
                    tick()
            if best is start:
                return best

    def pruned(self, best: Outcome) -> Outcome:
        """Take back each change to the scene that later ones made needless."""
        for key in SCENE_CHOICES:
            plainer = self.outcome(changed(best.settings, {key: _value(self._settings, key)}))
            best = best if best.beats(plainer) else plainer
        return best


def _scene_choices(settings: Settings) -> list[Changes]:
    steps = [
        (_distance(value, _value(settings, key)), key, value)
        for key, values in SCENE_CHOICES.items()
        for value in values
    ]
    singly: list[Changes] = [{key: value} for distance, key, value in sorted(steps) if distance]
    # Something small and fast is found only when several settings give way at once.
    return singly + [_all_stepped(settings, by) for by in JOINT_STEPS]


def _all_stepped(settings: Settings, by: int) -> Changes:
    changes: Changes = {}
    for key, values in SCENE_CHOICES.items():
        place = values.index(_nearest_first(values, _value(settings, key))[0])
        changes[key] = values[max(0, min(place + by, len(values) - 1))]
    return changes


def _nearest_first(values: Sequence[float], now: float) -> list[float]:
    return sorted(values, key=lambda value: _distance(value, now))


def _distance(value: float, now: float) -> float:
    return abs(log(value / now)) if now else value


def _value(settings: Settings, key: str) -> float:
    return float(attrgetter(key)(settings))


def _cost(errors: Sequence[Errors]) -> float:
    return sum(MISS_WEIGHT * each.misses + bool(each.false_alarms) for each in errors)
