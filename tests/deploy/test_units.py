"""What can be checked of the units and the installer without booting them, as `make rigs` does."""

import shutil
import subprocess
from pathlib import Path

import pytest

REPO = Path(__file__).parents[2]
UNITS = REPO / "systemd"


def run(program, *arguments):
    if shutil.which(program) is None:
        pytest.skip(f"{program} is not installed")
    finished = subprocess.run([program, *arguments], capture_output=True, text=True, cwd=REPO)
    assert finished.returncode == 0, finished.stdout + finished.stderr


@pytest.mark.parametrize("unit", ["pidetect.service", "pidetect-coordinator.service"])
def test_exposure_is_two_or_less(unit):
    run("systemd-analyze", "security", "--offline=true", "--threshold=20", UNITS / unit)


def test_the_template_differs_only_by_its_instance():
    template = (UNITS / "pidetect@.service").read_text()
    for mention in (" --instance %i", "-%i", " %i"):
        template = template.replace(mention, "")
    assert template == (UNITS / "pidetect.service").read_text()


def test_the_shell_scripts_are_clean():
    run("shellcheck", "-x", "-a", "deploy/install.sh", *REPO.glob("tests/rigs/**/*.sh"))
