"""Gradient descent on crops of the examples."""

from collections.abc import Collection, Sequence

import cv2
import numpy as np
import torch
from pytorch_optimizer import SOAP
from torch import Tensor
from torch.nn import functional

from pidetect.detect.network import INPUTS
from training.examples import ACTIVE, COLUMNS, KEYPOINTS, OBJECT_KEYPOINTS, ROWS, SCORED, SHARE, Example
from training.stage import Array
from training.unet import STEPS, UNet

BATCH = 16
CROP_ROWS, CROP_COLUMNS = 64, 72
MISLED_BY = ("arrival", "luma_distance", "luma_threshold", "stillness")
AT_REST = 16
"""The input `stillness` from which `arrival` is given."""
OFFSET_SIGMA, GAIN_SIGMA = 1.0, 0.05
MOSTLY_ZERO = ("known_keypoints", "novel_keypoints", "known_rate", "novel_rate", "arrival")
"""Inputs that get no offset."""
ZEROS = {"log_ratio": 40, "u_residual": 32, "v_residual": 32, "relighting": 32}
"""The levels of the signed inputs that mean no difference."""
KEYPOINT_WEIGHT = 0.5
"""Of the keypoints' loss, beside the mask's."""
DICE_CELLS, DICE_KEYPOINTS = 8, 3
"""What is added to both sides of Dice's ratio, so that a crop with next to no object has a gentle loss."""


def fit(
    network: UNet,
    examples: Sequence[Example],
    steps: int,
    peak_rate: float,
    random: np.random.Generator,
    blanked: Collection[str] = (),
) -> float:
    """One cycle of the learning rate. `blanked` inputs get weights of 0. Returns the late loss."""
    # SOAP, which preconditions each layer, lowers the loss much sooner than AdamW.
    optimiser = SOAP(
        network.parameters(), peak_rate, (0.95, 0.99), weight_decay=0.02, precondition_frequency=20
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, peak_rate, total_steps=steps, pct_start=0.08)
    first_weights = network.get_parameter("layers.embed.convolution.weight")
    unused = [list(INPUTS).index(name) for name in blanked]
    is_quick = torch.cpu.get_capabilities().get("avx512_bf16", False)
    precision = torch.bfloat16 if is_quick else torch.float32
    losses = []
    for _ in range(steps):
        levels, truth = map(torch.from_numpy, _crops(examples, random))
        inputs, truth = _disturbed(levels.to(precision), random).permute(0, 3, 1, 2), truth.float()
        with torch.autocast("cpu", torch.bfloat16, enabled=precision == torch.bfloat16):
            log_odds = network(inputs, truth[ACTIVE, :, None].to(precision))
        loss = _loss(log_odds.float(), truth)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1, foreach=True)
        optimiser.step()
        schedule.step()
        first_weights.data[:, unused] = 0
        losses.append(loss.item())
    return float(np.mean(losses[-steps // 5 :]))


def _crops(examples: Sequence[Example], random: np.random.Generator) -> tuple[Array, Array]:
    """The inputs by crop, and the truth by plane."""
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


def _loss(log_odds: Tensor, truth: Tensor) -> Tensor:
    share, scored, on_objects, keypoints = (
        truth[each] for each in (SHARE, SCORED, OBJECT_KEYPOINTS, KEYPOINTS)
    )
    keypoint_loss = _cross_entropy_and_dice(
        log_odds, on_objects / keypoints.clamp(min=1), keypoints, DICE_KEYPOINTS
    )
    return (
        _cross_entropy_and_dice(log_odds, share / 255, scored / 255, DICE_CELLS)
        + KEYPOINT_WEIGHT * keypoint_loss
    )


def _cross_entropy_and_dice(log_odds: Tensor, target: Tensor, weight: Tensor, smoothing: float) -> Tensor:
    """Dice is taken crop by crop, so that small objects count as much as large ones."""
    entropy = functional.binary_cross_entropy_with_logits(log_odds, target, weight, reduction="sum")
    found = torch.sigmoid(log_odds) * weight
    overlap, total = (found * target).sum((1, 2)), found.sum((1, 2)) + (target * weight).sum((1, 2))
    return (
        2 * entropy / weight.sum().clamp(min=1) + (1 - (2 * overlap + smoothing) / (total + smoothing)).mean()
    )
