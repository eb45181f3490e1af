"""Scores detector modes, and other programs' masks, on labelled videos."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from time import thread_time
from typing import TypeVar

import numpy as np
from msgspec import structs

from pidetect.detect.detector import Detector
from pidetect.detect.keypoints import fast
from pidetect.detect.result import Result
from pidetect.lab.labelled import LabelledVideo
from pidetect.lab.parallel import Tick, on_all_cores
from pidetect.lab.scoring import KEYPOINT_MEASURES, MASK_MEASURES, Measures, Score, mean_measures
from pidetect.settings.camera import CameraSettings
from pidetect.settings.detector import DetectorSettings
from pidetect.settings.schema import Settings

RESULTS = "results"
"""Stands for the mode in the report on another program's masks."""

Done = TypeVar("Done")


@dataclass(frozen=True)
class Row:
    """The measures of one video, or their means over several."""

    name: str
    keypoints: Measures
    mask: Measures


@dataclass(frozen=True)
class VideoRow(Row):
    category: str
    scored_frames: int
    counts: dict[str, dict[str, int]]


@dataclass(frozen=True)
class Report:
    """How one mode did."""

    mode: str
    videos: list[VideoRow]
    categories: list[Row]
    overall: Row


def evaluate(
    videos: Sequence[LabelledVideo],
    detectors: Sequence[DetectorSettings],
    camera: CameraSettings,
    *,
    freeze: bool = False,
    tick: Tick = lambda: None,
) -> list[Report]:
    """A report for each of `detectors`. With `freeze` they stop learning at the first scored frame."""
    by_video = _longest_first(
        videos, lambda at, tick: _score(videos[at], detectors, camera, freeze, tick), tick
    )
    by_detector = zip(*by_video, strict=True)
    return [_report(settings.mode, list(each)) for settings, each in zip(detectors, by_detector, strict=True)]


def evaluate_results(
    videos: Sequence[LabelledVideo], results: Sequence[LabelledVideo], settings: Settings, tick: Tick
) -> Report:
    """A keypoint of ours counts as foreground where the other program's mask is."""

    def score(at: int, tick: Tick) -> VideoRow:
        counts = Score()
        pairs = zip(videos[at].samples(settings.camera), results[at].samples(settings.camera), strict=True)
        for (frame, truth), (_, found) in pairs:
            if truth and found:
                points = fast(frame.grey(), settings.detector.threshold)
                foreground = found.positive[points[:, 1], points[:, 0]]
                counts.add(Result(points, foreground, found.positive * np.uint8(255), RESULTS), truth)
            tick()
        return _video_row(videos[at], counts, seconds=0)

    return _report(RESULTS, _longest_first(videos, score, tick))


def _longest_first(
    videos: Sequence[LabelledVideo], work: Callable[[int, Tick], Done], tick: Tick
) -> list[Done]:
    """Works on all cores, so that none is left with a long video at the end. The answers are in order."""
    order = sorted(range(len(videos)), key=lambda at: -videos[at].length)
    answers = dict(zip(order, on_all_cores(work, order, tick), strict=True))
    return [answers[at] for at in range(len(videos))]


def _score(
    video: LabelledVideo,
    settings: Sequence[DetectorSettings],
    camera: CameraSettings,
    freeze: bool,
    tick: Tick,
) -> list[VideoRow]:
    detectors = [Detector(**structs.asdict(each)) for each in settings]
    scores = [Score() for _ in detectors]
    seconds = [0.0 for _ in detectors]
    for frame, truth in video.samples(camera):
        for place, detector in enumerate(detectors):
            # A model needs one frame at least, even where the video has no training part.
            if freeze and truth and frame.index:
                detector.learning = False
            began = thread_time()
            result = detector.process_planes(frame.planes, frame.clock)
            seconds[place] += thread_time() - began
            if truth:
                scores[place].add(result, truth)
        tick()
    return [_video_row(video, score, spent) for score, spent in zip(scores, seconds, strict=True)]


def _video_row(video: LabelledVideo, score: Score, seconds: float) -> VideoRow:
    return VideoRow(
        name=video.name,
        keypoints=score.keypoints.measures(KEYPOINT_MEASURES)
        | {"fps": video.length / seconds if seconds else None},
        mask=score.mask.measures(MASK_MEASURES),
        category=video.category,
        scored_frames=len(video.masks),
        counts=asdict(score),
    )


def _report(mode: str, rows: list[VideoRow]) -> Report:
    names = dict.fromkeys(row.category for row in rows)
    categories = [_mean(name, [row for row in rows if row.category == name]) for name in names]
    return Report(mode, rows, categories, _mean("overall", rows))


def _mean(name: str, rows: Sequence[Row]) -> Row:
    return Row(
        name, mean_measures([row.keypoints for row in rows]), mean_measures([row.mask for row in rows])
    )
