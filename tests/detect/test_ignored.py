"""Nothing in an ignored area has any effect on a result."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pidetect import Detector
from pidetect.errors import FrameError
from tests.support.digests import eventful_clip
from tests.support.pictures import noise, wallpaper


def results(mode, frames, ignored):
    detector = Detector(mode, fps=10)
    detector.ignore(ignored)
    return [detector.process(frame) for frame in frames]


@pytest.mark.parametrize("mode", ["auto", "lfbbm+", "pbas"])
@settings(max_examples=5)
@given(st.sampled_from([(90, 120), (131, 243), (99, 530)]), st.floats(0, 0.7), st.floats(0, 0.7))
@example((99, 530), 0.5, 0.5)
def test_what_happens_there_changes_nothing(mode, shape, across, down):
    ignored = np.zeros(shape, bool)
    ignored[int(down * shape[0]) :, int(across * shape[1]) :][: shape[0] // 2, : shape[1] // 3] = True
    plain = list(eventful_clip(*shape))
    busy = [np.where(ignored[..., None], noise(frame.shape, seed), frame) for seed, frame in enumerate(plain)]
    for one, other in zip(results(mode, plain, ignored), results(mode, busy, ignored), strict=True):
        assert not one.mask[ignored].any()
        assert not ignored[one.keypoints[one.foreground, 1], one.keypoints[one.foreground, 0]].any()
        for name in "keypoints", "foreground", "confidence", "change", "settled", "scene_change":
            assert np.array_equal(getattr(one, name), getattr(other, name))


def test_a_visitor_in_a_watched_strip_is_found_while_a_lorry_fills_the_rest():
    street, ignored = wallpaper(320, 240), np.zeros((240, 320), bool)
    ignored[:192] = True
    visited = street.copy()
    visited[:192], visited[205:235, 100:120] = wallpaper(320, 192, 32, seed=1), (30, 210, 210)
    seen = results("auto", [street] * 30 + [visited] * 20, ignored)[30:]
    assert all(result.settled and not result.scene_change and result.mask[220, 110] for result in seen)


def test_an_area_that_is_shown_again_is_learned_and_not_reported():
    street, detector = wallpaper(320, 240), Detector(fps=10)
    detector.ignore(np.tri(240, 320, dtype=bool))
    for index in range(60):
        if index == 30:
            detector.ignore(None)
        assert not (result := detector.process(street)).mask.any()
    assert result.settled


@pytest.mark.parametrize("shape", [(240,), (120, 160)])
def test_an_area_of_another_shape_is_refused(shape):
    with pytest.raises(FrameError, match="ignored pixels"):
        results("auto", [wallpaper(320, 240)], np.ones(shape, bool))
