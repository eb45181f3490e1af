"""Draws `auto`'s layers side by side, for `replay --layers`."""

import cv2
import numpy as np

from pidetect.arrays import Image
from pidetect.detect.network import INPUTS, Layers
from pidetect.frame import Frame

COLUMNS = 8
PANEL_WIDTH = 240
"""Pixels; eight panels fill a 1920-pixel screen."""
INPUT_GAIN = 4
"""Brings an input's 0 to 63 up to the grey levels."""
YELLOW = (0, 255, 255)


def draw_layers(frame: Frame, layers: Layers) -> Image:
    """The frame, the network's confidence and where it ran, and then each of its inputs."""
    rows, columns = layers.confidence.shape
    inputs = np.moveaxis(layers.inputs[:rows, :columns] * np.uint8(INPUT_GAIN), 2, 0)
    pictures = {
        f"frame {frame.index}": frame.bgr(),
        "confidence": layers.confidence,
        "active": layers.active[:rows, :columns] * np.uint8(255),
        **dict(zip(INPUTS, inputs, strict=True)),
    }
    size = PANEL_WIDTH, int(np.clip(PANEL_WIDTH * frame.height // frame.width, 32, 2 * PANEL_WIDTH))
    panels = [_panel(name, picture, size) for name, picture in pictures.items()]
    panels += [np.zeros_like(panels[0])] * (-len(panels) % COLUMNS)
    return np.vstack([np.hstack(panels[start : start + COLUMNS]) for start in range(0, len(panels), COLUMNS)])


def _panel(name: str, picture: Image, size: tuple[int, int]) -> Image:
    panel = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    if panel.ndim == 2:
        panel = cv2.cvtColor(panel, cv2.COLOR_GRAY2BGR)
    panel[:16] = panel[:16] // 3
    return np.asarray(cv2.putText(panel, name, (3, 12), cv2.FONT_HERSHEY_SIMPLEX, 0.4, YELLOW), np.uint8)
