"""Clips whose right answer is known."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from pidetect.camera.sources import open_recording
from pidetect.frame import Frame
from pidetect.lab.dataset import NothingLabelledError, entries, find_clips, find_videos
from pidetect.lab.labelled import DatasetError, LabelledVideo
from pidetect.lab.truth import Truth
from pidetect.settings.camera import CameraSettings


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
