"""`auto` with one of its steps left out."""

from collections.abc import Callable

from pidetect import Result
from pidetect.frame import Frame
from pidetect.kernels import native
from pidetect.settings.detector import DetectorSettings

DEFAULTS = DetectorSettings()


def auto_without(left_out: str | None) -> Callable[[Frame], Result]:
    """For BGR frames. It is the kernel alone, so a scene change does not make it relearn."""
    kernel, clock = None, 0

    def process(frame: Frame) -> Result:
        nonlocal kernel, clock
        if kernel is None:
            kernel = native.Auto(frame.width, frame.height, True)
            kernel.steps = {step: step != left_out for step in kernel.steps}
        found = kernel.apply(frame.planes, DEFAULTS.threshold, DEFAULTS.sensitivity)
        before, clock = clock, round(1000 * frame.clock)
        kernel.learn(clock - before, DEFAULTS.still_seconds)
        return Result(*found[:3], "auto", cell=kernel.cell, frame_shape=frame.planes[0].shape[:2])

    return process
