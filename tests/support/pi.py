"""The real picamera2, in the versions that Bookworm and Trixie ship, over a fake libcamera."""

import importlib
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import MagicMock

import pytest

VERSIONS = ["0.3.31", "0.3.38"]
FAKES = Path(__file__).with_name("fake_pi")
# picamera2 imports these for its encoders and previews, which pidetect never uses.
UNUSED = ["kms", "piexif", "pidng", "pidng.camdefs", "pidng.core", "PIL", "prctl", "simplejpeg"]
VARIABLES = [f"LIBCAMERA_{name}" for name in ("LOG_FILE", "LOG_LEVELS", "RPI_CONFIG_FILE", "RPI_TUNING_FILE")]
VERSIONED = ("picamera2", "libcamera", "pidetect.camera.pi")


@contextmanager
def fake_pi(version):
    """Yields the fake `libcamera`, with one IMX219 connected."""
    installed = Path(sys.prefix, "picamera2", version)
    if not installed.exists():
        pytest.skip(f"picamera2 {version} is not installed: run `make picamera2`")
    with pytest.MonkeyPatch.context() as patch:
        for variable in VARIABLES:
            patch.setenv(variable, "")  # So that it is restored, whoever sets it.
            patch.delenv(variable)
        patch.syspath_prepend(installed)
        patch.syspath_prepend(FAKES)
        for name in UNUSED:
            patch.setitem(sys.modules, name, MagicMock())
        try:
            importlib.import_module("fake_dma_heap").install()
            yield importlib.import_module("libcamera")
        finally:
            for name in [name for name in sys.modules if name.startswith(VERSIONED)]:
                del sys.modules[name]
