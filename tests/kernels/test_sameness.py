"""Every instruction set gives the same output, through the whole detector."""

import json
import os
import subprocess
import sys

import pytest

from pidetect.kernels import builds
from tests.support.digests import all_digests, results

HOST_DIGESTS = os.environ.get("HOST_DIGESTS")
"""What x86 gave, when tests/rigs/neon.sh runs this under qemu."""


@pytest.mark.skipif(not HOST_DIGESTS, reason="tests/rigs/neon.sh runs it")
def test_arm_agrees_with_x86():
    assert all_digests() == json.loads(HOST_DIGESTS)


@pytest.mark.skipif(bool(HOST_DIGESTS), reason="qemu cannot start other ARM programs")
def test_this_cpus_builds_agree(pytestconfig):
    def digests(build):
        command, environment = [sys.executable, "-m", "tests.support.digests"], {builds.VARIABLE: build}
        return json.loads(
            subprocess.check_output(command, env=os.environ | environment, cwd=pytestconfig.rootpath)
        )

    first, *others = map(digests, builds.runnable())
    for other in others:
        assert other == first


def test_the_clip_is_eventful():
    seen = list(results("auto", "yuv", 120, 160))
    assert sum(result.mask.any() and result.foreground.any() for result in seen) > 20
    assert any(result.scene_change for result in seen)
