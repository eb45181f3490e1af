"""What can be checked of the units without booting them, as `make rigs` does."""

import shutil
import subprocess
from pathlib import Path

import pytest

UNITS = Path(__file__).parents[2] / "systemd"


@pytest.mark.skipif(shutil.which("systemd-analyze") is None, reason="systemd is not installed")
@pytest.mark.parametrize("unit", ["pidetect.service", "pidetect-coordinator.service"])
def test_exposure_is_two_or_less(unit):
    subprocess.run(
        ["systemd-analyze", "security", "--offline=true", "--threshold=20", UNITS / unit], check=True
    )


def test_the_template_differs_only_by_its_instance():
    template = (UNITS / "pidetect@.service").read_text()
    for mention in (" --instance %i", "-%i", " %i"):
        template = template.replace(mention, "")
    assert template == (UNITS / "pidetect.service").read_text()
