"""What to tell someone whose camera will not open, the same for a Pi camera and a USB one."""

from pidetect.errors import CameraError


def busy(description: str) -> CameraError:
    return CameraError(
        f"{description} is in use by another program: stop that program, or if it is the "
        "pidetect service, run `sudo systemctl stop pidetect`"
    )


def not_permitted(device: object) -> CameraError:
    return CameraError(
        f"permission to open {device} was denied: run `sudo usermod -aG video $USER` and log in again"
    )
