"""What to tell someone whose camera will not open."""

from pidetect.errors import CameraError

CMA_ADVICE = (
    "add `,cma-128` or more to the line `dtoverlay=vc4-kms-v3d` in /boot/firmware/config.txt, and reboot"
)


def not_found(description: str, connected: int) -> CameraError:
    return CameraError(
        f"{description} was not found ({connected} connected): check the cable with the power off, "
        "and `rpicam-hello --list-cameras`; to try without one, set camera.source=mock"
    )


def out_of_cma(description: str) -> CameraError:
    return CameraError(
        f"{description} ran out of contiguous memory (CMA): lower camera.width, or {CMA_ADVICE}"
    )


def busy(description: str) -> CameraError:
    return CameraError(
        f"{description} is in use by another program: stop that program, or if it is the "
        "pidetect service, run `sudo systemctl stop pidetect`"
    )


def not_permitted(device: object) -> CameraError:
    return CameraError(
        f"permission to open {device} was denied: run `sudo usermod -aG video $USER` and log in again"
    )
