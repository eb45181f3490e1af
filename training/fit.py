"""Gradient descent on crops of the examples."""

from collections.abc import Collection, Sequence

import numpy as np
import torch
from pytorch_optimizer import SOAP
from torch import Tensor
from torch.nn import functional

from pidetect.detect.network import INPUTS
from training.batches import batch_of
from training.examples import ACTIVE, KEYPOINTS, OBJECT_KEYPOINTS, SCORED, SHARE, Example
from training.unet import UNet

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
        inputs, truth = batch_of(examples, precision, random)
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
