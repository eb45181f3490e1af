"""Scores detector modes on labelled videos."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from time import thread_time

from msgspec import structs

from pidetect.detect.detector import Detector
from pidetect.lab.labelled import LabelledVideo
from pidetect.lab.parallel import Tick, on_all_cores
from pidetect.lab.scoring import KEYPOINT_MEASURES, MASK_MEASURES, Measures, Score, mean_measures
from pidetect.pipeline import detect
from pidetect.settings.camera import CameraSettings
from pidetect.settings.detector import DetectorSettings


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
    # The longest first, so that no core is left with a long one at the end.
    order = sorted(range(len(videos)), key=lambda place: -videos[place].length)
    rows = on_all_cores(
        lambda place, tick: _score(videos[place], detectors, camera, freeze, tick), order, tick
    )
    by_video = [rows[order.index(place)] for place in range(len(videos))]
    by_detector = zip(*by_video, strict=True)
    return [_report(settings.mode, list(each)) for settings, each in zip(detectors, by_detector, strict=True)]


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
            result = detect(detector, frame)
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
