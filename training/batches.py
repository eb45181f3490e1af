"""Batches of crops from the examples, altered so that the network cannot lean on accidents."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from pidetect.detect.network import INPUTS
from training.examples import COLUMNS, KEYPOINTS, ROWS, Example
from training.stage import Array
from training.unet import STEPS

BATCH = 16
CROP_ROWS, CROP_COLUMNS = 64, 72
MISLED_BY = ("arrival", "luma_distance", "luma_threshold", "stillness")
AT_REST = 16
"""The input `stillness` from which `arrival` is given."""
OFFSET_SIGMA, GAIN_SIGMA = 1.0, 0.05
"""Of the disturbance of each input; the first is in levels."""
MOSTLY_ZERO = ("known_keypoints", "novel_keypoints", "known_rate", "novel_rate", "arrival")
"""Inputs that get no offset."""
ZEROS = {"log_ratio": 40, "u_residual": 32, "v_residual": 32, "relighting": 32}
"""The levels of the signed inputs that mean no difference."""


def batch_of(
    examples: Sequence[Example], precision: torch.dtype, random: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """The network's inputs, and the truth by plane."""
    levels, truth = map(torch.from_numpy, _crops(examples, random))
    return _disturbed(levels.to(precision), random).permute(0, 3, 1, 2), truth.float()


def _crops(examples: Sequence[Example], random: np.random.Generator) -> tuple[Array, Array]:
    batch = np.empty((BATCH, CROP_ROWS, CROP_COLUMNS, len(INPUTS)), np.uint8)
    truth = np.empty((KEYPOINTS + 1, BATCH, CROP_ROWS, CROP_COLUMNS), np.uint8)
    for crop, index in enumerate(random.integers(len(examples), size=BATCH)):
        top, left = 2 * random.integers(((ROWS - CROP_ROWS) // 2 + 1, (COLUMNS - CROP_COLUMNS) // 2 + 1))
        rows, columns = np.s_[top : top + CROP_ROWS, left : left + CROP_COLUMNS]
        inputs, planes = examples[index].inputs[rows, columns], examples[index].truth[:, rows, columns]
        batch[crop], truth[:, crop] = (
            (cv2.flip(inputs, 1), planes[..., ::-1]) if crop % 2 else (inputs, planes)
        )
    # The network's own earlier verdict is made wrong in some crops, or it would learn to repeat its mistakes.
    arrival, distance, threshold, stillness = (batch[..., list(INPUTS).index(name)] for name in MISLED_BY)
    arrival[:2] = 0
    arrival[2:5][(distance[2:5] > threshold[2:5]) & (stillness[2:5] >= AT_REST)] = random.integers(35, 64)
    return batch, truth


def _disturbed(levels: Tensor, random: np.random.Generator) -> Tensor:
    """In units of STEPS, with each input of each crop a little off.

    Otherwise the network leans on faint differences between inputs, which another camera does not keep.
    """
    shape = (BATCH, 1, len(INPUTS))
    offsets = random.normal(0, OFFSET_SIGMA, shape) * [name not in MOSTLY_ZERO for name in INPUTS]
    gains = random.normal(0, GAIN_SIGMA, shape)
    offsets -= gains * [ZEROS.get(name, 0) for name in INPUTS]
    offset, gain = (
        torch.from_numpy(np.tile(each / STEPS, CROP_COLUMNS)).to(levels.dtype)
        for each in (offsets, 1 + gains)
    )
    return levels.flatten(2).mul_(gain).add_(offset).view(levels.shape)
