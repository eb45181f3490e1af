"""Names for the kinds of array that pass between the parts."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Image: TypeAlias = NDArray[np.uint8]
"""HxW grey, or HxWx3 BGR."""

Mask: TypeAlias = NDArray[np.uint8]
"""HxW, 0 or 255."""

Points: TypeAlias = NDArray[np.int32]
"""Nx2, x then y."""

Flags: TypeAlias = NDArray[np.bool_]
