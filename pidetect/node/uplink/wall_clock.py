"""How far the wall clock can be trusted. Most Pis start with a wrong one, which steps when it is set."""

import ctypes
import time
from functools import cache
from pathlib import Path
from typing import Self

from msgspec import Struct

SMALLEST_STEP_SECONDS = 1.0
TIME_ERROR = 5  # what adjtimex(2) returns while nothing keeps the clock
TIMEX_BYTES = 512  # more than `struct timex` takes anywhere; all zeros only reads the clock's state
HARDWARE_CLOCK = Path("/sys/class/rtc/rtc0/since_epoch")
HARDWARE_CLOCK_SLACK_SECONDS = 86400  # it may keep local time
DEVICE_TREE = Path("/sys/firmware/devicetree")


class ClockState(Struct, frozen=True, gc=False):
    """The wall clock as it stood at some moment."""

    boot: str
    boot_time: float
    """When the machine started, by that clock. It moves when the clock is stepped."""
    unset: bool

    @classmethod
    def now(cls) -> Self:
        return cls(_boot_id(), time.time() - time.clock_gettime(time.CLOCK_BOOTTIME), _is_unset())

    def or_earlier(self, earlier: "ClockState", recent: float) -> "ClockState":
        """Which of two states gave a recent time. A step can fall between a capture and its event."""
        if abs(self.boot_time - earlier.boot_time) < SMALLEST_STEP_SECONDS:
            return self
        uptime = time.clock_gettime(time.CLOCK_BOOTTIME)
        return min(self, earlier, key=lambda state: abs(state.boot_time + uptime - recent))

    def correct(self, then: float, present: "ClockState") -> tuple[float, bool]:
        """A time that this clock gave, put right if that can be done, and whether it is in doubt."""
        if present.boot != self.boot:
            return then, self.unset
        step = present.boot_time - self.boot_time
        return round(then + step, 3) if abs(step) >= SMALLEST_STEP_SECONDS else then, present.unset


@cache
def _boot_id() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text()[:13]
    except OSError:  # hidden by a sandbox, so only this run's times can be compared
        return f"run-{time.time_ns()}"


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def _is_unset() -> bool:
    return not (_is_synchronised() or _ran_while_off())


def _ran_while_off() -> bool:
    """A Pi 5 without a battery has a hardware clock too, but one that starts from 1970."""
    try:
        return abs(int(HARDWARE_CLOCK.read_text()) - time.time()) < HARDWARE_CLOCK_SLACK_SECONDS
    except (OSError, ValueError):
        return not DEVICE_TREE.exists()  # a board without one; otherwise a guest, with its host's time


def _is_synchronised() -> bool:
    # systemd's ProtectClock= forbids even this question, so its own flag for the answer comes first.
    if Path("/run/systemd/timesync").is_dir():
        return Path("/run/systemd/timesync/synchronized").exists()
    return bool(_libc().adjtimex(ctypes.create_string_buffer(TIMEX_BYTES)) != TIME_ERROR)
