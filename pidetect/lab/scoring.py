"""Counts right and wrong keypoints and pixels, and turns the counts into the papers' measures."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import TypeAlias

import numpy as np

from pidetect.arrays import Flags
from pidetect.detect.result import Result
from pidetect.lab.truth import Truth

Measures: TypeAlias = dict[str, float | None]
"""None where a measure means nothing, such as recall in a video without objects."""

KEYPOINT_MEASURES = ("precision", "recall", "f1", "specificity", "accuracy")
MASK_MEASURES = ("recall", "specificity", "fpr", "fnr", "pbc", "f1", "precision")


@dataclass(slots=True)
class Counts:
    tp: int = 0
    fp: int = 0
    fn: int = 0
    tn: int = 0

    def add(self, found: Flags, positive: Flags, negative: Flags) -> None:
        hits, false_hits = int(np.count_nonzero(found & positive)), int(np.count_nonzero(found & negative))
        self.tp += hits
        self.fp += false_hits
        self.fn += int(np.count_nonzero(positive)) - hits
        self.tn += int(np.count_nonzero(negative)) - false_hits

    @property
    def f1(self) -> float | None:
        return _share(2 * self.tp, self.fp + self.fn)

    def measures(self, names: Sequence[str]) -> Measures:
        right, wrong = self.tp + self.tn, self.fp + self.fn
        known = {
            # Finding nothing must not spare a method its part in the mean.
            "precision": 0.0 if self.fn and not self.tp else _share(self.tp, self.fp),
            "recall": _share(self.tp, self.fn),
            "f1": self.f1,
            "specificity": _share(self.tn, self.fp),
            "accuracy": _share(right, wrong),
            "fpr": _share(self.fp, self.tn),
            "fnr": _share(self.fn, self.tp),
            "pbc": 100 * wrong / (right + wrong) if right + wrong else None,
        }
        return {name: known[name] for name in names}


@dataclass(slots=True)
class Score:
    """One method's counts, summed over one video."""

    keypoints: Counts = field(default_factory=Counts)
    mask: Counts = field(default_factory=Counts)

    def add(self, result: Result, truth: Truth) -> None:
        x, y = result.keypoints.T
        self.keypoints.add(result.foreground, truth.positive[y, x], truth.negative[y, x])
        self.mask.add(result.mask != 0, truth.positive, truth.negative)


def mean_of(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def mean_measures(each: Sequence[Measures]) -> Measures:
    return {name: mean_of([measures[name] for measures in each]) for name in each[0]}


def _share(part: int, rest: int) -> float | None:
    return part / (part + rest) if part + rest else None
