"""The network's kernel against a NumPy reading of the same weights."""

import numpy as np
import pytest

from pidetect.detect.network import INPUTS, WEIGHTS_FILE, Convolution, packed, read_weights, untiled
from tests.support.digests import eventful_clip

SHIPPED = read_weights(WEIGHTS_FILE)
MOST_ACTIVE = 63


def convolved(cells, layer, ceiling=MOST_ACTIVE):
    side = layer.weights.shape[2]
    stride, border = (2, 0) if side == 2 else (1, side // 2)
    padded = np.pad(cells.astype(np.int64), ((border, border), (border, border), (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (side, side), (0, 1))[::stride, ::stride]
    sums = np.tensordot(windows, layer.weights.astype(np.int64), ((2, 3, 4), (1, 2, 3))) + layer.biases
    return np.clip(sums * layer.scales // 32768, 0, ceiling)


def joined(fine, coarse):
    return (fine + coarse.repeat(2, 0).repeat(2, 1) + 1) // 2


def outputs_of(network, inputs, active):
    full_active, half_active = active[..., None], active[::2, ::2, None]
    full = convolved(inputs, network["embed"]) * full_active
    half = convolved(full, network["to_half"]) * half_active
    eighth = quarter = convolved(half, network["to_quarter"])
    for name in "to_eighth", "bottom_1", "bottom_2", "bottom_3":
        eighth = convolved(eighth, network[name])
    quarter = convolved(joined(quarter, eighth), network["up_quarter"])
    half = convolved(joined(half, quarter) * half_active, network["up_half"])
    return convolved(joined(full, half) * full_active, network["head"], 255) * full_active


def random_weights():
    """Unlike trained ones, these give every tap a say in every output."""
    random = np.random.default_rng(0)
    network = {
        name: Convolution(
            random.integers(-6, 7, layer.weights.shape, np.int8),
            random.integers(0, 1500, layer.biases.shape, np.int16),
            random.integers(600, 1800, layer.scales.shape, np.uint16),
        )
        for name, layer in SHIPPED.items()
    }
    # Outputs that span the range, and are seldom foreground, so that some tiles stay inactive.
    head = random.integers(-6, 7, SHIPPED["head"].weights.shape, np.int8)
    return network | {"head": Convolution(head, np.full(1, 500, np.int16), np.full(1, 3000, np.uint16))}


@pytest.mark.parametrize("network", [SHIPPED, random_weights()], ids=["shipped", "random"])
@pytest.mark.parametrize("shape", [(5, 7), (48, 96), (61, 83), (130, 270)])
def test_every_cell_is_as_numpy_has_it(kernels, network, shape):
    auto = kernels.Auto(*shape[::-1], True, packed(network))
    shares, values = set(), set()
    for index, frame in enumerate(eventful_clip(*shape)):
        auto.apply((frame,), 20, 1.0, False)
        if index % 6 == 3:
            layers = untiled(*auto.inspect())
            rows, columns = layers.confidence.shape
            expected = outputs_of(network, layers.inputs, layers.active)[:rows, :columns]
            assert layers.inputs.shape[2] == len(INPUTS) and layers.inputs.max() <= MOST_ACTIVE
            assert np.array_equal(layers.confidence, expected[..., 0])
            shares.add(layers.active.mean())
            values.update(np.unique(layers.confidence))
        auto.learn(100, 60)
    if min(shape) > 8:
        assert any(0 < share < 1 for share in shares) and len(values) > 50


@pytest.mark.parametrize("name", SHIPPED)
def test_no_input_can_take_a_sum_past_16_bits(name):
    weights, biases, scales = (part.astype(int) for part in SHIPPED[name])
    assert (MOST_ACTIVE * weights.clip(min=0).sum((1, 2, 3)) + biases <= 32767).all()
    assert (MOST_ACTIVE * weights.clip(max=0).sum((1, 2, 3)) + biases >= -32768).all()
    assert (scales < 32768).all()


def test_weights_of_another_shape_are_refused(kernels):
    weights, biases, scales = SHIPPED["bottom_2"]
    with pytest.raises(ValueError, match="do not fit"):
        kernels.Auto(
            32, 32, False, packed(SHIPPED | {"bottom_2": Convolution(weights[:, :8], biases, scales)})
        )
