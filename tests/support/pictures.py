"""Small generated pictures for the tests of the kernels, in all the layouts that NumPy allows."""

import cv2
import numpy as np
from hypothesis import strategies as st

LAYOUTS = {
    "packed": lambda a: a,
    "padded": lambda a: np.concatenate([a, ~a], axis=1)[:, : a.shape[1]],
    "upside down": lambda a: a[::-1].copy()[::-1],
    "mirrored": lambda a: a[:, ::-1].copy()[:, ::-1],
    "last axis reversed": lambda a: a[..., ::-1].copy()[..., ::-1],
    "by columns": np.asfortranarray,
    "spaced": lambda a: a.repeat(2, axis=1)[:, ::2],
    "read-only": lambda a: np.frombuffer(a.tobytes(), a.dtype).reshape(a.shape),
}


def noise(shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def patches(shape, side, seed=0):
    """Flat squares of random colours."""
    height, width, *channels = shape
    coarse = noise((height // side + 1, width // side + 1, *channels), seed)
    return coarse.repeat(side, 0).repeat(side, 1)[:height, :width].copy()


@st.composite
def pictures(draw, channels=(), largest=(40, 110)):
    """From noise to flat patches, with few grey levels or many, so that ties are common too."""
    shape = (draw(st.integers(1, largest[0])), draw(st.integers(1, largest[1])), *channels)
    seed = draw(st.integers(0, 2**16))
    picture = patches(shape, draw(st.sampled_from([1, 1, 2, 5, 40])), seed)
    step, grain = draw(st.sampled_from([(1, 0), (1, 7), (85, 0), (85, 1), (128, 255)]))
    return LAYOUTS[draw(st.sampled_from(list(LAYOUTS)))](
        picture // step * step ^ noise(shape, seed + 1) & grain
    )


@st.composite
def masks(draw):
    mask = (draw(pictures()) < draw(st.sampled_from([0, 20, 100, 128, 230, 256]))) * np.uint8(255)
    return LAYOUTS[draw(st.sampled_from(list(LAYOUTS)))](np.ascontiguousarray(mask))


def yuv420(bgr):
    """Full-range planes, with each chroma sample taken from one pixel."""
    blue, green, red = np.moveaxis(bgr.astype(float), 2, 0)
    y = 0.299 * red + 0.587 * green + 0.114 * blue
    planes = y, 128 + (blue - y)[::2, ::2] / 1.772, 128 + (red - y)[::2, ::2] / 1.402
    return tuple(plane.round().clip(0, 255).astype(np.uint8) for plane in planes)


def overlap(a, b):
    """The F1 score of one mask against another."""
    return 2 * np.count_nonzero((a > 0) & (b > 0)) / (np.count_nonzero(a) + np.count_nonzero(b))


def wallpaper(width, height, grain=8, seed=0):
    """Smooth blobs of colour, `grain` pixels wide."""
    coarse = np.random.default_rng(seed).integers(40, 160, (height // grain, width // grain, 3), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
