import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pidetect.detect.result import Result
from pidetect.errors import SettingsError
from pidetect.scene.areas import ignored_pixels, inside
from pidetect.settings.scene import SceneSettings
from pidetect.settings.validate import changed
from tests.support.masks import LEFT, observe, scene_with, story, walker, watch

polygons = st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=3, max_size=8).map(tuple)
RIGHT = ((0.5, 0), (1, 0), (1, 1), (0.5, 1))
SKY = ((0, 0), (1, 0), (1, 0.2), (0, 0.2))


def depth_in(polygon, height, width):
    """OpenCV's signed distance from each pixel's centre to the outline."""
    outline = (np.array(polygon) * (width, height)).astype(np.float32)
    centres = [(x + 0.5, y + 0.5) for y in range(height) for x in range(width)]
    return np.reshape([cv2.pointPolygonTest(outline, centre, True) for centre in centres], (height, width))


@given(polygons)
def test_polygons_hold_the_pixels_that_opencv_says(polygon):
    depth = depth_in(polygon, 17, 23)
    clear_cut = np.abs(depth) > 1e-3
    assert np.array_equal(inside(polygon, 17, 23)[clear_cut], (depth > 0)[clear_cut])


def test_overlapping_ignored_areas_add_up():
    ignored = ignored_pixels([LEFT, SKY], 100, 100)
    assert ignored[:, :50].all() and ignored[:20].all()
    assert not ignored[21:, 51:].any()


def test_nothing_is_left_in_an_ignored_area():
    observations = watch(walker, 7, ignore=(LEFT,))
    for observation in observations:
        result = observation.result
        assert not result.mask[:, :160].any()
        assert (result.keypoints[result.foreground, 0] >= 160).all()
        assert all(found.box[0] >= 160 for found in observation.objects)
    assert not any(observation.has_foreground for observation in observations[:29])
    assert story(observations) == [("start", None), ("end", None)]


def test_an_object_keeps_its_id_behind_an_ignored_pole():
    pole = ((0.48, 0), (0.52, 0), (0.52, 1), (0.48, 1))
    observations = watch(walker, 4, ignore=(pole,))
    assert len({found.id for observation in observations for found in observation.objects}) == 1


def test_each_zone_has_its_own_episode():
    observations = watch(walker, 7, zones={"left": LEFT, "right": RIGHT, "sky": SKY})
    assert story(observations) == [
        ("start", None),
        ("start", "left"),
        ("start", "right"),
        ("end", "left"),
        ("end", "right"),
        ("end", None),
    ]
    assert observations[15].objects[0].zones == ("left",)
    assert observations[15].zones == {"left": True, "right": False, "sky": False}


def test_a_zone_goes_by_the_outline_and_not_the_box():
    def corner(time):
        return [(20 + 20 * time, 20, 20, 200), (20 + 20 * time, 200, 200, 20)]

    within_the_box = ((0.4, 0.2), (0.6, 0.2), (0.6, 0.6), (0.4, 0.6))
    assert story(watch(corner, 3, zones={"gap": within_the_box})) == [("start", None)]


def test_a_narrow_zone_crossed_before_confirmation_still_counts():
    gate = ((0, 0), (0.02, 0), (0.02, 1), (0, 1))
    observations = watch(lambda time: [(200 * time - 30, 100, 30, 80)], 2, zones={"gate": gate})
    assert ("start", "gate") in story(observations)


@pytest.mark.parametrize(
    ("polygon", "cause"),
    [
        ([[0, 0], [640, 0], [640, 480]], "1"),
        ([[0, 0], [1, 1]], "3"),
        ([[0, 0], [0.5, 0.5], [1, 1]], "one line"),
        ([[0, 0], [1, 0], [float("nan"), 1]], ""),
    ],
)
def test_a_bad_zone_is_refused_by_name(polygon, cause):
    with pytest.raises(SettingsError, match=f"zones.path.*{cause}"):
        changed(SceneSettings(), {"zones.path": polygon})


@given(st.integers(321, 1400), st.integers(0, 100), st.integers(0, 100))
def test_zones_hold_at_sizes_where_they_are_drawn_coarsely(width, right, below):
    mask = np.zeros((301, width), np.uint8)
    mask[100 - below // 2 : 301 - below, 20 : width - right] = 255
    result = Result(np.zeros((0, 2), np.int32), np.zeros(0, bool), mask, "drawn")
    scene = scene_with(zones={"left": LEFT, "right": RIGHT, "top": ((0, 0), (1, 0), (1, 0.1), (0, 0.1))})
    assert observe(scene, result, 0, 0).objects[0].zones == ("left", "right")
