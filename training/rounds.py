"""Training in closed loop: each round's examples come from models that the last round's masks have fed."""

import logging
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch

from pidetect.detect.network import Convolution, Packed, packed
from training.examples import Example, examples_of
from training.fit import fit
from training.footage import Footage
from training.scenes import scene
from training.unet import UNet, thresholding

log = logging.getLogger(__name__)


class Round(NamedTuple):
    scenes: int
    steps: int
    peak_rate: float


ROUNDS = (Round(100, 600, 0.01), Round(800, 4000, 0.012), Round(2800, 38000, 0.008), Round(600, 4000, 0.0006))
"""The last is trained through quantisation. The first's examples, which PBAS alone made, are not kept."""


def train(
    footage: Footage, seed: int, rounds: Sequence[Round] = ROUNDS, blanked: Collection[str] = ()
) -> dict[str, Convolution]:
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    network, weights = UNet().to(memory_format=torch.channels_last), thresholding()
    examples: list[Example] = []
    for number, (scenes, steps, peak_rate) in enumerate(rounds):
        if number == 1:
            examples.clear()
        examples += generate(footage, packed(weights), [(seed, number, each) for each in range(scenes)])
        if number == len(rounds) - 1:
            network.quantise()
        loss = fit(network, examples, steps, peak_rate, random, blanked)
        log.info("Round %d of %d: %d examples, loss %.3f", number + 1, len(rounds), len(examples), loss)
        weights = network.quantised()
    return weights


def generate(footage: Footage, weights: Packed, seeds: Sequence[tuple[int, ...]]) -> list[Example]:
    def play(seed: tuple[int, ...]) -> list[Example]:
        return examples_of(scene(footage, seed), weights, np.random.default_rng((*seed, 0)))

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return [example for examples in pool.map(play, seeds) for example in examples]
