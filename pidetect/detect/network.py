"""The weights of `auto`'s network, and the names of its inputs. `make train` writes the weights."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pidetect.arrays import Flags, Image

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")

INPUTS = {
    "residual": "how far the luma is from what is expected in this light",
    "log_ratio": "the seen luma over the expected; even within a shadow",
    "luma_distance": "to PBAS's second nearest sample",
    "luma_threshold": "PBAS's adaptive threshold",
    "chroma_distance": "to PBAS's second nearest sample",
    "chroma_threshold": "PBAS's adaptive threshold",
    "u_residual": "what is left of U once the ratio is allowed for",
    "v_residual": "the same of V",
    "seen_gradient": "edges in the frame",
    "expected_gradient": "edges in the background",
    "ratio_gradient": "edges that are in only one of them",
    "range_distance": "the residual that no shift by one cell explains",
    "change": "since the last frame",
    "recent_change": "since about half a second ago",
    "expected_luma": "the background in this light",
    "relighting": "how much the light has changed that",
    "activity": "the mean change over 8 s",
    "outlier_rate": "how often PBAS has been wrong here over 8 s",
    "stillness": "the time since the last change",
    "background_age": "for how long the background has been confirmed",
    "known_keypoints": "those that LFBBM+ takes for background",
    "novel_keypoints": "those that it does not",
    "known_rate": "how often the background has a known keypoint here",
    "novel_rate": "how often it has a novel one, as on leaves and water",
    "arrival": "a still outlier's confidence when it came to rest, which tells a parcel from a lamp's light",
    "view_outliers": "the share of the whole view that PBAS finds changed",
    "snapshot_distance": "to the second nearest of 8 s of snapshots; small if the level keeps coming back",
    "flip_rate": "how often PBAS has changed its mind here over 8 s",
}
"""In the order of cython_ext/auto/inputs.pxi. Each is 0 to 63."""

Packed: TypeAlias = dict[str, tuple[NDArray[Any], ...]]


class Convolution(NamedTuple):
    """An output is clip((weights * inputs + bias) * scale // 32768), and its sum must fit in 16 bits."""

    weights: NDArray[np.int8]
    """Outputs x inputs x rows x columns. A 2x2 has a stride of 2."""
    biases: NDArray[np.int16]
    scales: NDArray[np.uint16]


class Layers(NamedTuple):
    """What the network saw and said in one frame, for each cell, with the camera's shake undone."""

    inputs: Image
    """Rows x columns x INPUTS. The sides are rounded up to multiples of 8."""
    active: Flags
    """The same rows and columns: where the network ran."""
    confidence: Image
    offset: tuple[int, int]
    """The pixels, in x and y, by which the frame lay from the background."""


def untiled(tiles: Image, is_active: Flags, confidence: Image, offset: tuple[int, int]) -> Layers:
    """From what the kernel's `inspect` gives."""
    _, pairs, height, width, _ = tiles.shape
    down, across = is_active.shape
    cells = tiles.view(np.uint16).reshape(down, across, pairs, height, width).transpose(0, 3, 1, 4, 2)
    columns = -(-confidence.shape[1] // height) * height
    inputs = (
        np.ascontiguousarray(cells).view(np.uint8).reshape(down * height, across * width, -1)[:, :columns]
    )
    active = is_active.repeat(height, 0).repeat(width, 1)[:, :columns]
    return Layers(inputs, active, confidence, offset)


def read_weights(path: Path) -> dict[str, Convolution]:
    with np.load(path) as arrays:
        names = dict.fromkeys(key.partition(".")[0] for key in arrays.files)
        return {
            name: Convolution(*(arrays[f"{name}.{part}"] for part in Convolution._fields)) for name in names
        }


def packed(network: Mapping[str, Convolution]) -> Packed:
    """In the kernel's layout, where channels go in pairs and each pair of weights is stored twice."""
    layers: Packed = {}
    for name, layer in network.items():
        # The last layer's one output is repeated, to make a pair.
        weights, biases, scales = (part.repeat(1 + (len(part) == 1), 0) for part in layer)
        outputs, inputs = weights.shape[:2]
        pairs = weights.reshape(outputs // 2, 2, inputs // 2, 2, -1).transpose(0, 2, 4, 1, 3)
        words = np.ascontiguousarray(np.tile(pairs, 2)).view(np.uint32).reshape(outputs // 2, -1, 2)
        layers[name] = words, (biases.astype(np.int32) + 32768).astype(np.uint16), scales
    return layers


@cache
def shipped() -> Packed:
    return packed(read_weights(WEIGHTS_FILE))
