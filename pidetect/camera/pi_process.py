"""What picamera2 and libcamera keep for the whole process: the board's type, the cameras, and the log."""

import logging
import os
import re
from functools import cache
from importlib import import_module, reload

from pidetect.errors import CameraError

CONFIG_VARIABLE = "LIBCAMERA_RPI_CONFIG_FILE"
GUESSED_CONFIG = re.compile(r"/pipeline/rpi/vc4/(data/)?rpi_apps\.yaml$")
"""What picamera2 sets that variable to on a Pi 4, and on any board that it does not recognise."""
LOG_TAIL_BYTES = 4096
"""More than the errors of one failed open."""
LOG_MESSAGE = re.compile(r"ERROR \S+ \S+:\d+ (.+)")
"""A line gives the time, thread, level, category and place in the source, and then the message."""


def reset_picamera2() -> None:
    """Imports it, and has it detect the board and the cameras afresh.

    It does both only once. Before its devices exist a Pi 5 is taken for a Pi 4, and given a config file
    with which libcamera finds no camera. A tuning file, too, is read only as the cameras are found.
    """
    _log_file()
    logging.getLogger("picamera2").setLevel(logging.CRITICAL)  # Its errors are raised as well.
    try:
        picamera2 = import_module("picamera2")
    except (ImportError, ValueError) as error:  # ValueError: pip's NumPy is hiding apt's.
        raise CameraError(
            f"picamera2 cannot be imported ({error}): on a Pi, install with deploy/install.sh; "
            "to try without a camera, set camera.source=mock"
        ) from error
    if not hasattr(picamera2.Picamera2, "cancel_all_and_flush"):
        raise CameraError("picamera2 is older than 0.3.20: run `sudo apt update && sudo apt full-upgrade`")
    if GUESSED_CONFIG.search(os.environ.get(CONFIG_VARIABLE, "")):
        del os.environ[CONFIG_VARIABLE]
    picamera2.Picamera2.platform = reload(picamera2.platform).get_platform()
    reload(picamera2)
    manager = picamera2.Picamera2._cm
    if not manager.running:
        manager._cms = None  # Its `reset` would find the cameras at once, before the tuning file is known.


def take_libcamera_errors() -> str:
    """What libcamera has logged since the last call, on one line."""
    descriptor = _log_file()
    size = os.fstat(descriptor).st_size
    tail = os.pread(descriptor, LOG_TAIL_BYTES, max(size - LOG_TAIL_BYTES, 0))
    os.ftruncate(descriptor, 0)
    return "; ".join(dict.fromkeys(LOG_MESSAGE.findall(tail.decode(errors="replace"))))


@cache
def _log_file() -> int:
    """A file in memory. On stderr, the errors would repeat at every retry and never reach `status`."""
    descriptor = os.memfd_create("libcamera.log")
    if not {"LIBCAMERA_LOG_LEVELS", "LIBCAMERA_LOG_FILE"} & os.environ.keys():
        os.environ.update(LIBCAMERA_LOG_LEVELS="*:ERROR", LIBCAMERA_LOG_FILE=f"/proc/self/fd/{descriptor}")
    return descriptor
