"""Arbitrary sizes, pictures, times and settings. tests/rigs/sanitizer.sh makes this a test of memory too."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import pidetect
from tests.support.pictures import noise, pictures

CHANGES = [
    lambda frame, seed: frame,
    lambda frame, seed: np.roll(frame, (seed % 9 - 4, seed % 23 - 11), (0, 1)),
    lambda frame, seed: frame // (seed % 5 + 1),
    lambda frame, seed: ~frame,
    lambda frame, seed: np.where(noise((len(frame), 1, 1), seed) < 80, ~frame, frame),
    lambda frame, seed: noise(frame.shape, seed),
    lambda frame, seed: np.full_like(frame, 255 * (seed % 2)),
]
SETTINGS = {
    "mode": st.sampled_from(["auto", "auto", "auto", "lfbbm+", "lfbbm", "pbas"]),
    "threshold": st.sampled_from([1, 20, 254]),
    "sensitivity": st.sampled_from([0.25, 1.0, 4.0]),
    "still_seconds": st.sampled_from([1, 60, 86400]),
}
SPELLS = st.lists(
    st.tuples(st.sampled_from(CHANGES), st.sampled_from([1e-9, 0.07, 0.5, 1e9, -3])), max_size=4
)


@settings(max_examples=120)
@given(pictures((3,), (150, 200)), st.fixed_dictionaries(SETTINGS), st.integers(0, 2), SPELLS)
def test_a_result_is_always_well_formed(picture, keywords, kind, spells):
    detector, time = pidetect.Detector(**keywords), 0
    steps = [(CHANGES[0], 0.1)] * 35 + [spell for spell in spells for _ in range(8)]
    for seed, (change, elapsed) in enumerate(steps):
        frame, time = change(picture, seed), time + elapsed
        if kind:
            result = detector.process(frame if kind == 1 else frame[..., 0], time)
        else:
            result = detector.process_yuv420(frame[..., 0], frame[::2, ::2, 1], frame[::2, ::2, 2], time)
        assert result.mask.shape == picture.shape[:2]
        assert ((result.mask == 0) | (result.mask == 255)).all()
        assert result.foreground.shape == (len(result.keypoints),)
        assert (result.foreground.view(np.uint8) <= 1).all()
