"""A Raspberry Pi camera, through picamera2, read in place without a copy."""

import gc
import logging
import mmap
import os
import time
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from picamera2 import CompletedRequest, Picamera2

from pidetect.camera import remedies
from pidetect.camera.base import Camera
from pidetect.camera.pi_process import take_libcamera_errors
from pidetect.camera.pi_setup import configure, load_tuning
from pidetect.camera.shape import Orientation, oriented
from pidetect.errors import CameraError
from pidetect.frame import Frame, Planes
from pidetect.settings.camera import CameraSettings

log = logging.getLogger(__name__)

DEVICES = Path("/dev")
STARTUP_FRAMES = 12
"""libcamera drops the first 7 or 8 frames, at the set rate, while exposure settles. The rest is margin."""
LOG_SECONDS = 10.0
"""How often libcamera's errors are passed on while frames come."""
MAX_FRAME_AGE_SECONDS = 60.0
"""A sensor timestamp that is older than this, or in the future, comes from some other clock."""


class PiCamera(Camera):
    def __init__(self, number: int, settings: CameraSettings) -> None:
        self.description = f"Pi camera {number}"
        # The sensor does the flips, but cannot transpose.
        self._orientation = Orientation.of(settings)._replace(hflip=False, vflip=False)
        self._job: Any = None
        self._held: CompletedRequest | None = None
        self._mapped: dict[int, Planes] = {}
        self._previous: tuple[int, float] | None = None
        self._log_due = 0.0
        self._picam: Picamera2 = None
        _check_permissions()
        try:
            self._start(number, settings)
        except (RuntimeError, OSError) as error:
            explained = self._explain(error)
        else:
            return
        # Outside the handler, whose traceback would keep the half-open camera alive.
        self.close()
        raise explained

    @property
    def frame_interval(self) -> float:
        return (1 if self._previous else STARTUP_FRAMES) / self.fps

    def read(self, timeout: float) -> Frame:
        try:
            self._release()
            # A job that times out stays in picamera2's queue, so the next read waits on the same one.
            self._job = self._job or self._picam.capture_request(wait=False)
            self._held = self._job.get_result(timeout)
        except TimeoutError:
            self._forward_log()
            raise self._stalled(timeout, "check its cable and the power supply") from None
        except (RuntimeError, OSError) as error:
            raise self._explain(error) from error
        self._job = None
        metadata = self._held.get_metadata()
        now = time.monotonic()
        if now > self._log_due:
            self._forward_log()
        age = now - metadata.get("SensorTimestamp", now * 1e9) / 1e9
        clock = now - age if 0 <= age < MAX_FRAME_AGE_SECONDS else now
        index = self._count(clock, metadata.get("FrameDuration", 1e6 / self.fps) / 1e6)
        planes = oriented(self._planes(self._held), self._orientation)
        return Frame(index, time.time() - (now - clock), clock, planes)

    def close(self) -> None:
        if self._picam is None:
            return
        # An unplugged camera refuses to be stopped, and a half-built one lacks attributes.
        with suppress(RuntimeError, OSError, AttributeError):
            self._abandon_capture()
        with suppress(RuntimeError, OSError, AttributeError):
            self._picam.close()
        _close_pipe(self._picam)
        self._picam = self._job = self._held = None
        self._mapped.clear()
        gc.collect()  # picamera2 frees its descriptors only as its reference cycles are collected.

    def _start(self, number: int, settings: CameraSettings) -> None:
        tuning = load_tuning(settings)
        # Built in two steps, to have something to close if the second fails.
        self._picam = Picamera2.__new__(Picamera2)
        try:
            self._picam.__init__(number, tuning=tuning)
        except (RuntimeError, IndexError):
            # Counting them first would set the cameras up without the tuning file.
            if number < (found := len(Picamera2.global_camera_info())):
                raise
            raise remedies.not_found(self.description, found) from None
        self.description += f" ({self._picam.camera_properties.get('Model', 'unknown model')})"
        self.fps = configure(self._picam, settings)
        if self._picam.stream_configuration()["format"] != "YUV420":
            raise CameraError(
                f"{self.description} has no YUV420 output: for a USB camera, set camera.source=/dev/videoN"
            )
        self._picam.start()

    def _explain(self, error: BaseException) -> CameraError:
        # picamera2 wraps the reason in layers of RuntimeError.
        while isinstance(error, RuntimeError) and isinstance(
            error.__context__, RuntimeError | PermissionError
        ):
            error = error.__context__
        logged = take_libcamera_errors()
        if isinstance(error, PermissionError):
            return remedies.not_permitted(error.filename or self.description)
        if "busy" in str(error).lower():
            return remedies.busy(self.description)
        if "allocate" in f"{error} {logged}":
            return remedies.out_of_cma(self.description)
        message = str(error) if isinstance(error, CameraError) else f"{self.description} failed: {error}"
        return CameraError(f"{message} (libcamera: {logged})" if logged else message)

    def _forward_log(self) -> None:
        self._log_due = time.monotonic() + LOG_SECONDS
        if logged := take_libcamera_errors():
            log.warning("libcamera: %s", logged)

    def _count(self, clock: float, frame_seconds: float) -> int:
        """picamera2 skips frames without saying so, but the sensor's timestamps show how many."""
        index = 0
        if self._previous is not None:
            last_index, last_clock = self._previous
            index = last_index + max(round((clock - last_clock) / frame_seconds), 1)
        self._previous = (index, clock)
        return index

    def _planes(self, request: CompletedRequest) -> Planes:
        """Views of the request's buffer, which the request keeps in step with the CPU's cache.

        The mapping is ours and lasts as long as any view of it. With `MappedArray`, a frame that
        outlives the camera makes picamera2 fail to free its buffers.
        """
        descriptor = request.request.buffers[request.stream_map["main"]].planes[0].fd
        if descriptor not in self._mapped:
            (width, height), stride = request.config["main"]["size"], request.config["main"]["stride"]
            memory = mmap.mmap(descriptor, stride * height * 3 // 2, prot=mmap.PROT_READ)
            luma, chroma = np.split(np.frombuffer(memory, np.uint8), [stride * height])
            u, v = chroma.reshape(2, height // 2, stride // 2)[:, :, : width // 2]
            self._mapped[descriptor] = (luma.reshape(height, stride)[:, :width], u, v)
        return self._mapped[descriptor]

    def _release(self) -> None:
        held, self._held = self._held, None
        if held is not None:
            held.release()

    def _abandon_capture(self) -> None:
        """Stopping would wait for ever behind a capture that waits for a frame."""
        if self._job is not None:
            self._picam.cancel_all_and_flush()
            with suppress(CancelledError):
                self._held = self._job.get_result(timeout=1)
        self._release()


def _check_permissions() -> None:
    """libcamera reports a camera that it may not open as no camera at all."""
    for pattern in ("media*", "dma_heap/*"):
        devices = sorted(DEVICES.glob(pattern))
        if devices and not any(os.access(device, os.R_OK | os.W_OK) for device in devices):
            raise remedies.not_permitted(devices[0])


def _close_pipe(picam: Picamera2) -> None:
    """picamera2 leaks this pipe whenever it fails to open, and the daemon retries for ever."""
    if hasattr(picam, "notifymeread") and not picam.notifymeread.closed:
        picam.notifymeread.close()
        os.close(picam.notifyme_w)
