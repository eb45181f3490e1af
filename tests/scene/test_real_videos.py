"""Events on labelled videos, at the default settings."""

import pytest

from pidetect.lab.dataset import find_videos
from pidetect.pipeline import Pipeline
from pidetect.settings.camera import CameraSettings
from pidetect.settings.load import Sources

FPS = 30
PLAIN_TO_SEE = 0.003
"""A share of the picture."""
EMPTY_BEFORE_THE_LABELS = ("canoe", "office")


@pytest.mark.parametrize("name", ["highway", "office", "traffic", "canoe", "HighwayI", "Candela", "CAVIAR2"])
def test_motion_follows_the_labelled_objects(data, name):
    (video,) = [video for video in find_videos(data) if video.name == name]
    # At 5 fps, HighwayI's cars are in view for two or three frames, which is too few to confirm.
    rates = [FPS] if name == "HighwayI" else [FPS, 5]
    runs = [(FPS // fps, Pipeline(Sources().load()), []) for fps in rates]
    last_object = None
    for frame, truth in video.samples(CameraSettings()):
        if truth and (last_object is None or truth.positive.any()):
            last_object = frame.clock
        for step, pipeline, noticed in runs:
            if frame.index % step:
                continue
            observation = pipeline.process(frame)
            assert not any(event.type == "scene_change" for event in observation.events)
            if observation.motion:
                assert frame.clock - last_object < 4 if truth else name not in EMPTY_BEFORE_THE_LABELS
            if truth and truth.positive.mean() > PLAIN_TO_SEE:
                noticed.append(observation.motion)
    assert all(sum(noticed) > 0.8 * len(noticed) for *_, noticed in runs)
