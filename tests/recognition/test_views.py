"""What a camera publishes, through the real pipeline."""

import threading
import tracemalloc
from dataclasses import replace

import cv2
import numpy as np
import pytest

from pidetect.node.describer import WAITING_SAMPLES, Describer
from pidetect.pipeline import Pipeline
from pidetect.recognition.view_extractor import Sampler, ViewExtractor
from pidetect.recognition.view_selector import MAX_VIEWS
from pidetect.scene.observation import SceneObject
from pidetect.settings.schema import Settings
from pidetect.settings.validate import changed
from tests.support.broker import DEADLINE
from tests.support.photographs import Clip, Mover, pattern, view_of, views_of
from tests.support.scenes import play

SIZE = (320, 240)
BACKGROUND = pattern(99, SIZE)
ONE, OTHER = pattern(1), pattern(2)


def assert_on_one_mover(clip, view):
    corners = clip.shown_in(view).corners(clip.progress(view.time), SIZE)
    on_it = [cv2.pointPolygonTest(corners, point[:2], True) > -4 for point in view.keypoints]
    assert np.mean(on_it) > 0.95
    assert min(cv2.pointPolygonTest(corners, corner, True) for corner in view.outline) > -20


CLIPS = {
    "plain": Clip(BACKGROUND, [Mover(ONE)]),
    "fast": Clip(BACKGROUND, [Mover(ONE, 0.3)], seconds=1.2),
    "slow": Clip(BACKGROUND, [Mover(ONE, start=(0.4, 0.5), end=(0.5, 0.5))], seconds=4),
    "turning on the spot": Clip(BACKGROUND, [Mover(ONE, start=(0.5, 0.5), end=(0.5, 0.5), spin=90)]),
    "ends after a moment": Clip(BACKGROUND, [Mover(ONE, start=(0.3, 0.5), end=(0.45, 0.5))], seconds=0.6),
    "never whole": Clip(BACKGROUND, [Mover(ONE, 0.5, start=(0.2, 0.1), end=(0.7, 0.1))], seconds=1.5),
    "large": Clip(BACKGROUND, [Mover(ONE, 0.7)]),
    "with a shadow": Clip(BACKGROUND, [Mover(ONE, shadow=0.5)]),
    "leaving a ghost": Clip(BACKGROUND, [Mover(ONE, start=(0.3, 0.5))], there_at_first=True),
}


@pytest.mark.parametrize("name", CLIPS)
def test_a_few_views_show_the_object_and_nothing_else(name, gallery):
    views = views_of(CLIPS[name])
    assert 1 <= len(views) <= 2 * MAX_VIEWS
    for view in views:
        assert_on_one_mover(CLIPS[name], view)
    known = gallery.add(view_of(ONE))
    assert known in {gallery.add(view) for view in views}


def test_objects_that_touch_get_views_of_their_own():
    movers = [Mover(ONE, 0.35, (0.2, 0.35), (0.8, 0.35)), Mover(OTHER, 0.35, (0.35, 0.64), (0.65, 0.64))]
    clip = Clip(BACKGROUND, movers, seconds=2)
    views = views_of(clip)
    for view in views:
        assert_on_one_mover(clip, view)
    assert {id(clip.shown_in(view)) for view in views} == set(map(id, movers))


def test_a_shared_background_links_nothing_even_if_the_mask_takes_in_all_around(gallery):
    for camera, picture in enumerate([ONE, OTHER, ONE]):
        pipeline, sampler, extractor = (
            Pipeline(Settings()),
            Sampler(Settings()),
            ViewExtractor(str(camera), "run"),
        )
        for frame in Clip(BACKGROUND, [Mover(picture, 0.3)]):
            seen = pipeline.process(frame)
            mask = cv2.dilate(seen.result.mask, np.ones((81, 81)))
            x, y = seen.result.keypoints.T
            seen.result = replace(seen.result, confidence=mask, cell=1, foreground=mask[y, x] > 0)
            seen.objects = [replace(each, box=cv2.boundingRect(mask)) for each in seen.objects[:1]]
            for view in extractor.extract(sample) if (sample := sampler.take(frame, seen)) else ():
                gallery.add(view)
    assert [each.cameras for each in gallery.objects() if len(each.cameras) > 1] == [["0", "2"]]


@pytest.mark.parametrize("scene", ["swaying_pole", "knocked", "turned", "gale", "spotlight"])
def test_scenery_that_moves_is_not_described(scene):
    assert views_of(shot.frame for shot in play(scene, visitor=False)) == []


@pytest.mark.parametrize("seed", [2, 3, 6, 8])
def test_leaves_are_not_described_even_if_all_that_moves_is_in_the_mask(seed):
    pipeline, sampler, extractor = Pipeline(Settings()), Sampler(Settings()), ViewExtractor("porch", "run")
    views = []
    for shot in play("gale", visitor=False, seed=seed):
        seen = pipeline.process(shot.frame)
        mask = np.zeros_like(seen.result.mask)
        mask[20:120, 30:150] = 255
        x, y = seen.result.keypoints.T
        seen.result = replace(seen.result, confidence=mask, cell=1, foreground=mask[y, x] > 0, settled=True)
        seen.objects = [SceneObject(1, cv2.boundingRect(mask), (), confirmed=False)]
        views += extractor.extract(sample) if (sample := sampler.take(shot.frame, seen)) else ()
    assert [*views, *extractor.finish()] == []


def test_nothing_in_an_ignored_area_reaches_a_view():
    settings = changed(Settings(), {"scene.ignore": [[[0, 0.55], [1, 0.55], [1, 1], [0, 1]]]})
    edge = round(0.55 * SIZE[1])
    pipeline, sampler = Pipeline(settings), Sampler(settings)
    clip = Clip(BACKGROUND, [Mover(ONE, 0.55)])
    samples = [sample for frame in clip if (sample := sampler.take(frame, pipeline.process(frame)))]

    def published():
        extractor = ViewExtractor("porch", "run")
        return [view for sample in samples for view in extractor.extract(sample)] + list(extractor.finish())

    views = published()
    assert views
    assert max(y for view in views for _, y, _ in view.keypoints) < edge
    for sample in samples:
        sample.frame.planes[0][edge:] ^= 0x5A
    assert published() == views


def test_frames_neither_wait_nor_pile_up_behind_a_describer_that_is_stuck():
    stuck, released = threading.Event(), threading.Event()
    describer = Describer(Settings(), "run", lambda view: (stuck.set(), released.wait(DEADLINE)))
    pipeline = Pipeline(Settings())
    clip = Clip(BACKGROUND, [Mover(ONE, start=(0.3, 0.5), end=(0.7, 0.5))], seconds=2)
    seen = [(frame, pipeline.process(frame)) for frame in clip]
    for frame, observation in seen:
        describer.offer(frame, observation)
        stuck.wait(0.05 if observation.objects else 0)
    assert stuck.wait(DEADLINE)
    tracemalloc.start()
    for frame, observation in seen * 20:
        describer.offer(frame, observation)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    released.set()
    describer.close()
    assert peak < (WAITING_SAMPLES + 1) * BACKGROUND.nbytes
