import os
import subprocess
import sys

import pytest

from pidetect.kernels import builds

PRINT_THE_BUILD = "from pidetect.kernels import native; print(native.__file__)"


def python(code, build):
    environment = {**os.environ, builds.VARIABLE: build}
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("first", ["", "from pidetect.kernels import builds; builds.load('plain'); "])
def test_the_fastest_build_is_the_default(first):
    assert f"_{builds.runnable()[0]}." in python(first + PRINT_THE_BUILD, "").stdout


def test_a_build_can_be_forced():
    assert "_plain." in python(PRINT_THE_BUILD, "plain").stdout


def test_a_build_that_cannot_run_is_refused():
    assert "PIDETECT_KERNELS is 'mmx', but this CPU runs only" in python(PRINT_THE_BUILD, "mmx").stderr
