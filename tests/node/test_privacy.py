import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pidetect.frame import Frame
from pidetect.node.privacy import blacked_out
from pidetect.scene.areas import ignored_pixels

share = st.floats(0, 1)
areas = st.lists(st.lists(st.tuples(share, share), min_size=3, max_size=6).map(tuple), max_size=2).map(tuple)


@given(areas, st.integers(2, 41), st.integers(2, 41), st.sampled_from(["grey", "bgr", "yuv"]))
def test_ignored_areas_are_black_and_the_rest_is_kept(ignore, height, width, layout):
    half = ((height + 1) // 2, (width + 1) // 2)
    shapes = {"grey": [(height, width)], "bgr": [(height, width, 3)], "yuv": [(height, width), half, half]}
    frame = Frame(0, 0, 0, tuple(np.full(shape, 200, np.uint8) for shape in shapes[layout]))
    first, *chroma = blacked_out(frame, ignore).planes
    hidden = ignored_pixels(ignore, height, width)
    assert (first[hidden] == 0).all()
    assert (first[~hidden] == 200).all()
    for plane in chroma:
        assert (plane.repeat(2, 0).repeat(2, 1)[:height, :width][hidden] == 128).all()
    assert all((plane == 200).all() for plane in frame.planes)
