"""The network of cython_ext/auto/network.pxi in floating point, and its way into integers."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pidetect.detect.network import INPUTS, Convolution

FULL, HALF, DEEP = 8, 12, 16
"""The channels at full resolution, at half, and below."""
SHAPES = {
    "embed": (len(INPUTS), FULL, 1),
    "to_half": (FULL, HALF, 2),
    "to_quarter": (HALF, DEEP, 2),
    "to_eighth": (DEEP, DEEP, 2),
    "bottom_1": (DEEP, DEEP, 3),
    "bottom_2": (DEEP, DEEP, 3),
    "bottom_3": (DEEP, DEEP, 3),
    "up_quarter": (DEEP, HALF, 3),
    "up_half": (HALF, FULL, 3),
    "head": (FULL, 1, 3),
}
"""Each layer's inputs, outputs and side."""
STEPS = 16
"""The integer that stands for an activation of 1."""
MOST_ACTIVE = 63
CONFIDENCE_STEPS = 32
"""Of confidence, for a unit of log-odds."""
LARGEST_SUM = 32767
ROUNDING_ROOM = 0.94
"""The part of LARGEST_SUM that the weights may take before they are rounded."""


def rounded(values: Tensor) -> Tensor:
    """With the gradient passed straight through."""
    return values + (values.round() - values).detach()


class Layer(nn.Module):
    def __init__(self, inputs: int, outputs: int, side: int, is_head: bool) -> None:
        super().__init__()
        self.stride, self.padding, self.is_head = 2 if side == 2 else 1, side // 3, is_head
        self.convolution = nn.Conv2d(inputs, outputs, side, self.stride, self.padding, bias=is_head)
        self.norm = None if is_head else nn.BatchNorm2d(outputs)
        self.is_quantised = False

    def forward(self, cells: Tensor) -> Tensor:
        if self.is_quantised:
            weights, biases, unit = self._integers()
            gain = CONFIDENCE_STEPS if self.is_head else STEPS
            weights = weights * (unit * STEPS / gain)[:, None, None, None]
            biases = (biases * unit - self._zero()) / gain
            cells = functional.conv2d(cells, weights, biases, self.stride, self.padding)
        else:
            cells = self.convolution(cells)
            cells = self.norm(cells) if self.norm else cells
        if self.is_head:
            return cells
        cells = functional.hardtanh(cells, 0, MOST_ACTIVE / STEPS)
        return rounded(cells * STEPS) / STEPS if self.is_quantised else cells

    def _zero(self) -> float:
        """The integer for an output of 0. The half turns the kernel's rounding down into rounding."""
        return 128 if self.is_head else 0.5

    def _integers(self) -> tuple[Tensor, Tensor, Tensor]:
        """The whole weights and biases, with batch norm folded in, and what 1 of each is worth."""
        weights = self.convolution.weight
        if self.norm:
            factor = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
            biases = self.norm.bias - self.norm.running_mean * factor
            weights, biases = weights * factor[:, None, None, None], biases * STEPS
        else:
            weights, biases = (
                weights * CONFIDENCE_STEPS / STEPS,
                self.convolution.bias * CONFIDENCE_STEPS,
            )
        biases = biases + self._zero()
        with torch.no_grad():
            unit = torch.maximum(
                _largest_sum(weights, biases) / LARGEST_SUM / ROUNDING_ROOM,
                weights.abs().amax((1, 2, 3)) / 127,
            )
            unit = (unit * 32768).ceil().clamp(min=1) / 32768
        return rounded(weights / unit[:, None, None, None]), rounded(biases / unit), unit

    def quantised(self) -> Convolution:
        weights, biases, unit = (part.detach() for part in self._integers())
        scales = (unit * 32768).round()
        if _largest_sum(weights, biases).max() > LARGEST_SUM or scales.max() > LARGEST_SUM:
            raise OverflowError("a layer's sums do not fit in 16 bits")
        return Convolution(
            weights.numpy().astype(np.int8), biases.numpy().astype(np.int16), scales.numpy().astype(np.uint16)
        )


def _largest_sum(weights: Tensor, biases: Tensor) -> Tensor:
    """For each output, the furthest from 0 that any inputs can take it."""
    highest = MOST_ACTIVE * weights.clamp(min=0).sum((1, 2, 3)) + biases
    lowest = MOST_ACTIVE * weights.clamp(max=0).sum((1, 2, 3)) + biases
    return torch.maximum(highest, -lowest)


def _where(active: Tensor, cells: Tensor) -> Tensor:
    """The copy makes this several times as quick as broadcasting over channels."""
    return cells * active.expand_as(cells).contiguous(memory_format=torch.channels_last)


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleDict({name: Layer(*shape, name == "head") for name, shape in SHAPES.items()})
        self.is_quantised = False

    def forward(self, inputs: Tensor, active: Tensor) -> Tensor:
        """Each cell's log-odds, from inputs in units of STEPS."""
        layers, half_active = self.layers, active[..., ::2, ::2]
        full = _where(active, layers["embed"](inputs))
        half = _where(half_active, layers["to_half"](full))
        quarter = layers["to_quarter"](half)
        eighth = layers["bottom_3"](layers["bottom_2"](layers["bottom_1"](layers["to_eighth"](quarter))))
        quarter = layers["up_quarter"](self._joined(quarter, eighth))
        half = _where(half_active, layers["up_half"](_where(half_active, self._joined(half, quarter))))
        return layers["head"](self._joined(full, half))[:, 0]

    def _joined(self, fine: Tensor, coarse: Tensor) -> Tensor:
        mean = (fine + functional.interpolate(coarse, scale_factor=2)) / 2
        return rounded(mean * STEPS + 0.25) / STEPS if self.is_quantised else mean

    def quantise(self) -> None:
        """From now on it computes as the kernel does."""
        self.is_quantised = True
        for layer in self.layers.values():
            layer.is_quantised = True

    def quantised(self) -> dict[str, Convolution]:
        return {name: layer.quantised() for name, layer in self.layers.items()}


def thresholding() -> dict[str, Convolution]:
    """Weights that are PBAS alone, to make the first round's examples with."""
    network = {
        name: Convolution(
            np.zeros((outputs, inputs, side, side), np.int8),
            np.zeros(outputs, np.int16),
            np.full(outputs, 16384, np.uint16),
        )
        for name, (inputs, outputs, side) in SHAPES.items()
    }
    for channel, kind in enumerate(("luma", "chroma")):
        network["embed"].weights[channel, list(INPUTS).index(f"{kind}_distance")] = 4
        network["embed"].weights[channel, list(INPUTS).index(f"{kind}_threshold")] = -4
    network["head"].weights[:, :2] = 3
    return network
