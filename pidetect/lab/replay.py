"""Runs the daemon's pipeline on a recording, as fast as it will go."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

import cv2

from pidetect.arrays import Mask
from pidetect.camera.base import Recording
from pidetect.camera.writer import ClipWriter
from pidetect.errors import CameraError
from pidetect.frame import Frame
from pidetect.lab.layers import draw_layers
from pidetect.lab.parallel import Tick, one_behind
from pidetect.overlay import draw_overlay
from pidetect.pipeline import Pipeline
from pidetect.scene.observation import Observation, SceneEvent, TrackEvent
from pidetect.settings.schema import Settings


@dataclass
class Summary:
    frames: int = 0
    clock: float = 0.0
    """That of the last frame."""
    size: tuple[int, int] = (0, 0)
    foreground_frames: int = 0
    motion_frames: int = 0
    objects: set[int] = field(default_factory=set)
    """The ids of those that were confirmed."""
    modes: Counter[str] = field(default_factory=Counter)
    """For how many frames each was reported."""

    def add(self, frame: Frame, observation: Observation) -> None:
        self.frames += 1
        self.clock = frame.clock
        self.size = (frame.width, frame.height)
        self.foreground_frames += observation.has_foreground
        self.motion_frames += observation.motion
        self.objects.update(found.id for found in observation.objects if found.confirmed)
        self.modes[observation.result.mode] += 1


def replay(
    recording: Recording,
    settings: Settings,
    summary: Summary,
    *,
    overlay: Path | None = None,
    layers: Path | None = None,
    masks: Path | None = None,
    tracks: TextIO | None = None,
    tick: Tick = lambda: None,
) -> Iterator[SceneEvent | TrackEvent]:
    """The events, as they are found. It also fills `summary`, and each output that is given."""
    pipeline = Pipeline(settings)
    pipeline.detector.keeps_layers = bool(layers)
    with ExitStack() as stack:
        writers = {
            path: stack.enter_context(ClipWriter(path, recording.fps)) for path in (overlay, layers) if path
        }
        write = {path: stack.enter_context(one_behind(writer.write)) for path, writer in writers.items()}
        if masks:
            masks.mkdir(parents=True, exist_ok=True)
        for frame in recording:
            observation = pipeline.process(frame)
            summary.add(frame, observation)
            if overlay:
                write[overlay](frame.showing(draw_overlay(frame, observation, settings.scene)))
            if layers and pipeline.detector.layers:
                write[layers](frame.showing(draw_layers(frame, pipeline.detector.layers)))
            if masks:
                _save_mask(masks / f"bin{frame.index + 1:06}.png", observation.result.mask)
            if tracks:
                tracks.writelines(mot_lines(frame, observation))
            yield from observation.events
            yield from observation.tracks
            tick()
    ending = pipeline.finish("stopped")
    yield from ending.tracks
    yield from ending.events


def mot_lines(frame: Frame, observation: Observation) -> Iterator[str]:
    """The confirmed objects, in MOTChallenge's text format."""
    for each in observation.objects:
        if each.confirmed:
            x, y, width, height = each.box
            yield f"{frame.index + 1},{each.id},{x},{y},{width},{height},{each.confidence:.2f},-1,-1,-1\n"


def _save_mask(path: Path, mask: Mask) -> None:
    try:
        path.write_bytes(cv2.imencode(".png", mask)[1].tobytes())
    except OSError as error:
        raise CameraError(f"cannot write {path}: {error.strerror}") from error
