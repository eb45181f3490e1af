"""Scores tracks on vtest.avi, which is PETS 2009 S2L1, with py-motmetrics."""

from collections import Counter
from typing import NamedTuple

import motmetrics
import numpy as np

from pidetect.pipeline import Pipeline
from pidetect.settings.load import changed
from pidetect.settings.schema import Settings
from tests.support.footage import VTEST, Alteration, recorded

WIDTH = 768
FIRST_SCORED = 21
LEAST_IOU = 0.5
CROSSINGS = {250: 20, 400: 31, 600: 34}
"""For upright lines at these x, how often the labelled people cross, both ways together."""


class TrackScore(NamedTuple):
    mota: float
    idf1: float
    crossings: dict
    """The `cross` events of each line."""


def score_tracks(data, alteration=Alteration()):  # noqa: B008
    truth = np.loadtxt(data.parent / "tracks/vtest.txt", delimiter=",")
    across = {x: 1 - x / WIDTH if alteration.flip else x / WIDTH for x in CROSSINGS}
    lines = {str(x): [[at, 1], [at, 0]] for x, at in across.items()}
    pipeline = Pipeline(changed(Settings(), {"scene.lines": lines}))
    matches, events = motmetrics.MOTAccumulator(auto_id=True), []
    for frame in alteration(recorded(VTEST)):
        observation = pipeline.process(frame)
        events += observation.tracks
        if frame.index + 1 >= FIRST_SCORED:
            people = truth[truth[:, 0] == frame.index + 1]
            found = [each for each in observation.objects if each.confirmed]
            boxes = np.array([each.box for each in found], float).reshape(-1, 4) * WIDTH / frame.width
            if alteration.flip:
                boxes[:, 0] = WIDTH - boxes[:, 0] - boxes[:, 2]
            iou = motmetrics.distances.boxiou(people[:, None, 2:6], boxes[None])
            matches.update(
                people[:, 1], [each.id for each in found], np.where(iou >= LEAST_IOU, 1 - iou, np.nan)
            )
    events += pipeline.finish("stopped").tracks
    scores = motmetrics.metrics.create().compute(matches, metrics=["mota", "idf1"], return_dataframe=False)
    counts = Counter(event.line for event in events)
    return TrackScore(scores["mota"], scores["idf1"], {x: counts[str(x)] for x in CROSSINGS})
