"""Searches the few settings that matter for those that do least harm, and that have room for error.

Each round reads the clips once, sweeps some settings one at a time, and moves the one that helps most to the
middle of the range in which it helps as much. Settings that cost another detector are swept last.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import groupby
from math import inf
from operator import attrgetter
from typing import NamedTuple, TypeAlias

from pidetect.errors import SettingsError
from pidetect.lab.examples import Example
from pidetect.lab.labelled import LabelledVideo
from pidetect.lab.parallel import Tick, on_all_cores
from pidetect.lab.scoring import mean_of
from pidetect.lab.trial import Detection, Trial, run_trials
from pidetect.settings.keys import quoted
from pidetect.settings.load import changed
from pidetect.settings.schema import Settings

Progress: TypeAlias = Callable[[str, int | None], AbstractContextManager[Tick]]
"""Opens a progress bar, given its label and its number of ticks."""

# Each scale rises by a nearly even factor, so that the middle of a range is its geometric mean.
SCENE_SCALES = {
    "scene.min_area": tuple(float(f"{0.00005 * 1.5**step:.2g}") for step in range(20)),
    "scene.min_travel": (0.005, 0.008, 0.012, 0.02, 0.03, 0.05, 0.08, 0.12, 0.2, 0.3),
    "scene.confirm_seconds": (0.0, 0.15, 0.25, 0.4, 0.6, 1.0, 1.5, 2.5, 4.0),
}
HEIGHTS = (0.0, *(float(f"{0.02 * 1.25**step:.2g}") for step in range(18)), 1.0)
SENSITIVITIES = (0.5, 0.7, 1.0, 1.4, 2.0)
STILL_SECONDS = (10.0, 60.0, 300.0)

MISS_WEIGHT = 2.0
LATE_WEIGHT = 1.5
"""The harm of a visit that is missed, or is noticed late, where a clip with false alarms does 1."""
LATE_SECONDS = 2.0
"""A visit is late if it is noticed this much later than it could be."""
LEAST_SHARE = 0.6
"""It is late too if less than this share of its motion is left, as when only the nearest of a crowd count."""
WORTHWHILE_F1 = 0.01


class Errors(NamedTuple):
    misses: int = 0
    false_alarms: int = 0
    late: int = 0


class Margin(NamedTuple):
    """The values of one setting that do as well as the chosen one, while the others stay as they are."""

    low: float
    high: float


@dataclass(frozen=True)
class Outcome:
    settings: Settings
    errors: list[Errors]
    """For each example."""
    f1: float | None
    """The mean mask F1, where there are masks."""
    margins: dict[str, Margin] = field(default_factory=dict)

    @property
    def total(self) -> Errors:
        return Errors(*map(sum, zip(*self.errors, strict=True)))

    @property
    def harm(self) -> tuple[float, int]:
        """Lower is better. The number of false alarms breaks ties."""
        each = (
            MISS_WEIGHT * one.misses + LATE_WEIGHT * one.late + bool(one.false_alarms) for one in self.errors
        )
        return sum(each), self.total.false_alarms

    def beats(self, other: "Outcome") -> bool:
        has_better_masks = (self.f1 or 0) >= (other.f1 or 0) + WORTHWHILE_F1
        return self.harm < other.harm or (self.harm == other.harm and has_better_masks)


class _Sweep(NamedTuple):
    name: str
    choices: dict[float, Settings]
    """By the swept value, in rising order."""


def tune(
    examples: Sequence[Example], settings: Settings, progress: Progress, zone: str | None = None
) -> tuple[Outcome, Outcome]:
    """How the settings do now, and the best that were found, for a zone's events or the whole frame's."""
    if zone is not None and zone not in settings.scene.zones:
        known = ", ".join(map(quoted, settings.scene.zones)) or "none"
        raise SettingsError(f"there is no zone {quoted(zone)} in scene.zones, which has {known}")
    has_masks = isinstance(examples[0].source, LabelledVideo)
    search = _Search(examples, progress, zone)
    # A zone's heights come first, since they change nothing elsewhere.
    before, best = search.improve(
        settings, lambda now: _height_sweeps(now, zone) if zone else _scene_sweeps(now)
    )
    if zone and any(best.total):
        _, best = search.improve(best.settings, _scene_sweeps)
    if has_masks or any(best.total):
        _, best = search.improve(best.settings, lambda now: _detector_sweeps(now, has_masks))
    return before, Outcome(best.settings, best.errors, best.f1, search.margins)


class _Search:
    def __init__(self, examples: Sequence[Example], progress: Progress, zone: str | None) -> None:
        self.margins: dict[str, Margin] = {}
        self._examples, self._progress, self._zone = examples, progress, zone
        lengths = [example.length() for example in examples]
        self._frames = sum(length or 0 for length in lengths) if all(lengths) else None
        self._baseline: list[list[Detection]] = []
        """For each example, how the settings as they are notice its visits, or else the quickest do."""

    def improve(
        self, settings: Settings, sweeps_at: Callable[[Settings], list[_Sweep]]
    ) -> tuple[Outcome, Outcome]:
        """How the settings do, and how they do after as many rounds as help."""
        first, best = self._round(settings, sweeps_at(settings))
        last = first
        while best is not last and any(best.total):
            last, best = self._round(best.settings, sweeps_at(best.settings))
        return first, best

    def _round(self, settings: Settings, sweeps: list[_Sweep]) -> tuple[Outcome, Outcome]:
        present, *others = self._try(
            [settings, *(each for sweep in sweeps for each in sweep.choices.values())]
        )
        outcomes = iter(others)
        ranges = {
            sweep.name: _best_range({value: next(outcomes) for value in sweep.choices}) for sweep in sweeps
        }
        # The widest range wins among equals, and then the first.
        best, margins = present, {}
        for name, found in sorted(ranges.items(), key=lambda item: -len(item[1])):
            values = list(found)
            if (middle := found[values[(len(values) - 1) // 2]]).beats(best):
                best, margins = middle, {name: Margin(values[0], values[-1])} if name else {}
        self.margins |= margins
        return present, best

    def _try(self, choices: list[Settings]) -> list[Outcome]:
        with self._progress(f"Trying {len(choices)} settings", self._frames) as tick:
            trials = on_all_cores(
                lambda each, tick: run_trials(each, choices, self._zone, tick), self._examples, tick
            )
        self._baseline = self._baseline or [_baseline(each) for each in trials]
        return [
            Outcome(settings, list(map(_errors, own, self._baseline)), mean_of([each.f1 for each in own]))
            for settings, own in zip(choices, zip(*trials, strict=True), strict=True)
        ]


def _baseline(trials: list[Trial]) -> list[Detection]:
    by_visit = zip(*(each.visits for each in trials), strict=True)
    return [present if present.clock < inf else min(present, *others) for present, *others in by_visit]


def _errors(trial: Trial, baseline: list[Detection]) -> Errors:
    found = [(now, then) for now, then in zip(trial.visits, baseline, strict=True) if now.clock < inf]
    late = sum(
        now.clock > then.clock + LATE_SECONDS or now.amount < LEAST_SHARE * then.amount for now, then in found
    )
    return Errors(len(trial.visits) - len(found), trial.false_alarms, late)


def _best_range(outcomes: dict[float, Outcome]) -> dict[float, Outcome]:
    """The longest run of neighbouring values that no other value beats."""
    runs = groupby(
        outcomes.items(), lambda item: not any(other.beats(item[1]) for other in outcomes.values())
    )
    return max((dict(run) for is_best, run in runs if is_best), key=len)


def _sweep(settings: Settings, key: str, values: Sequence[float]) -> _Sweep:
    return _Sweep(key, {value: changed(settings, {key: value}) for value in values})


def _scene_sweeps(settings: Settings) -> list[_Sweep]:
    # A miss with several causes is mended only when they all give way, as they do in the defaults.
    defaults = changed(settings, {key: attrgetter(key)(Settings()) for key in SCENE_SCALES})
    return [
        *(_sweep(settings, key, values) for key, values in SCENE_SCALES.items()),
        _Sweep("", {0: defaults}),
    ]


def _height_sweeps(settings: Settings, zone: str) -> list[_Sweep]:
    key, (least, greatest) = f"scene.zone_heights.{zone}", settings.scene.zone_heights.get(zone, (0.0, 1.0))
    lower = {height: changed(settings, {key: (height, greatest)}) for height in HEIGHTS if height < greatest}
    upper = {height: changed(settings, {key: (least, height)}) for height in HEIGHTS if height > least}
    return [_Sweep(f"the least height in {zone}", lower), _Sweep(f"the greatest height in {zone}", upper)]


def _detector_sweeps(settings: Settings, has_masks: bool) -> list[_Sweep]:
    auto = changed(settings, {"detector.mode": "auto"})
    sweeps = [_sweep(auto, "detector.sensitivity", SENSITIVITIES)]
    if has_masks:  # It changes the masks, and how long episodes last, but not whether they start.
        sweeps.append(_sweep(auto, "detector.still_seconds", STILL_SECONDS))
    return sweeps
