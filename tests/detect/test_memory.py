import subprocess
import sys

import pytest

# In a process of its own, so that other tests' freed memory hides nothing.
GROWTH_ON_NOISE = """
import resource, sys, numpy, pidetect
random, detector = numpy.random.default_rng(0), pidetect.Detector(sys.argv[1])
def resident_after(frames):
    for index in range(frames):
        if index % 400 == 399:
            detector.relearn()
        detector.process(random.integers(0, 256, (120, 160), numpy.uint8))
    return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
before = resident_after(450)
print(resident_after(1250) - before)
"""


@pytest.mark.parametrize("mode", ["auto", "lfbbm+", "lfbbm", "pbas"])
def test_noise_does_not_make_memory_grow(mode):
    assert int(subprocess.check_output([sys.executable, "-c", GROWTH_ON_NOISE, mode])) < 1_000_000
