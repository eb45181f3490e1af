"""Clips whose right answer is known, and what a detector saw in them, kept small enough to judge again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from pidetect.camera.sources import open_recording
from pidetect.frame import Frame
from pidetect.lab.dataset import NothingLabelledError, entries, find_clips, find_videos
from pidetect.lab.labelled import DatasetError, LabelledVideo
from pidetect.lab.parallel import Tick
from pidetect.lab.scoring import Score
from pidetect.lab.truth import Truth
from pidetect.pipeline import Pipeline
from pidetect.scene.blobs import Blob, find_blobs, smallest_piece
from pidetect.scene.episodes import Episodes, Moment
from pidetect.scene.follower import Follower
from pidetect.scene.tracker import Tracker
from pidetect.settings.camera import CameraSettings
from pidetect.settings.schema import Settings

VISIT_SECONDS = 1.0
"""Labelled objects this near in time are one visit, and a shorter visit may be missed."""

Span = tuple[float, float]


@dataclass(frozen=True)
class Example:
    name: str
    source: Path | LabelledVideo
    has_motion: bool = False
    """For a clip. A labelled video's masks say when it has."""

    def length(self) -> int | None:
        if isinstance(self.source, LabelledVideo):
            return self.source.length
        with open_recording(CameraSettings(source=str(self.source))) as recording:
            return recording.length

    def samples(self, camera: CameraSettings) -> Iterator[tuple[Frame, Truth | None]]:
        if isinstance(self.source, LabelledVideo):
            yield from self.source.samples(camera)
            return
        with open_recording(replace(camera, source=str(self.source))) as recording:
            yield from ((frame, None) for frame in recording)


def find_examples(folder: Path) -> list[Example]:
    """The clips in `motion/` and `quiet/` or, without those, the labelled videos."""
    folder = folder.expanduser()
    held = entries(folder) if folder.is_dir() else {}
    if "motion" not in held and "quiet" not in held:
        try:
            return [Example(video.name, video) for video in find_videos(folder)]
        except NothingLabelledError:
            raise DatasetError(f"{folder} holds neither motion/ and quiet/ nor a labelled video") from None
    examples = []
    for kind in ("motion", "quiet"):
        clips = find_clips(held[kind]) if kind in held else []
        if not clips:
            raise DatasetError(f"{held.get(kind, folder / kind)} has no clips, and tuning needs both kinds")
        examples += [Example(str(clip.relative_to(folder)), clip, kind == "motion") for clip in clips]
    return examples


class Glimpse(NamedTuple):
    """All that motion is judged on in one frame."""

    moment: Moment
    blobs: list[Blob]
    settled: bool
    scene_change: bool


class Errors(NamedTuple):
    misses: int
    false_alarms: int


@dataclass
class Trace:
    """One example, as one detector saw it."""

    shape: tuple[int, ...] = ()
    glimpses: list[Glimpse] = field(default_factory=list)
    visits: list[Span] = field(default_factory=list)
    """When there should be motion."""
    judged_from: float = inf
    score: Score = field(default_factory=Score)

    def note_truth(self, truth: Truth, clock: float) -> None:
        self.judged_from = min(self.judged_from, clock)
        if truth.positive.any():
            is_new = not self.visits or clock - self.visits[-1][1] > VISIT_SECONDS
            self.visits.append((clock if is_new else self.visits.pop()[0], clock))

    def errors(self, settings: Settings) -> Errors:
        unseen = {(start, end) for start, end in self.visits if end - start >= VISIT_SECONDS}
        false_alarms = 0
        for clock, is_start in self._motion(settings):
            during = {(a, b) for a, b in self.visits if a - VISIT_SECONDS <= clock <= b + VISIT_SECONDS}
            unseen -= during
            false_alarms += is_start and not during and clock >= self.judged_from
            if not unseen and during and self.visits[-1][1] == inf:
                break  # A clip with motion needs only one start.
        return Errors(len(unseen), false_alarms)

    def _motion(self, settings: Settings) -> Iterator[tuple[float, bool]]:
        """Each time that there is motion, and whether an episode starts then."""
        tracker, episodes = Tracker(), Episodes()
        follower = Follower(tracker, settings.scene, settings.detector.still_seconds, self.shape)
        smallest = smallest_piece(settings.scene.min_area, self.shape[0] * self.shape[1])
        for moment, blobs, settled, scene_change in self.glimpses:
            if scene_change:
                tracker.clear()
                episodes.scene_change(moment)
            tracks = follower.follow([blob for blob in blobs if blob.area >= smallest], moment.clock, settled)
            moving: list[str | None] = [None] if any(track.confirmed for track in tracks) else []
            events = episodes.update(moving, moment, settings.scene.end_seconds, may_start=settled)
            if moving and None in episodes:
                yield moment.clock, bool(events)


def trace(example: Example, candidates: Sequence[Settings], min_area: float, tick: Tick) -> list[Trace]:
    """Decode the example once, for all the candidates. The traces serve any `min_area` from this one up."""
    runs = [(Pipeline(settings), Trace()) for settings in candidates]
    for frame, truth in example.samples(candidates[0].camera):
        for pipeline, seen in runs:
            result = pipeline.segment(frame)
            moment = Moment(frame.index, frame.time, frame.clock)
            blobs = find_blobs(result.mask, min_area)
            seen.shape = result.mask.shape
            seen.glimpses.append(Glimpse(moment, blobs, result.settled, result.scene_change))
            if truth:
                seen.score.add(result, truth)
                seen.note_truth(truth, frame.clock)
        tick()
    if isinstance(example.source, Path):
        for _, seen in runs:
            seen.judged_from, seen.visits = 0, [(0, inf)] if example.has_motion else []
    return [seen for _, seen in runs]
