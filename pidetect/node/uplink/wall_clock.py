"""How far the wall clock can be trusted. Most Pis start with a wrong one, which steps when it is set."""

import ctypes
import math
import subprocess
import time
from functools import cache, lru_cache
from pathlib import Path
from typing import Self

from msgspec import Struct

SMALLEST_STEP_SECONDS = 1.0
"""Less than this is taken for drift, or the delay between reading two clocks."""
RECENT_SECONDS = 30
"""A message reaches the outbox within this time of the moment that it tells of."""
UNSYNCHRONISED_MICROSECONDS = 16_000_000
"""The kernel's `maxerror` while nothing keeps its clock. `timedatectl` tests the same."""
HARDWARE_CLOCK_TOLERANCE_SECONDS = 86400
"""It may keep local time. A Pi 5's starts from 1970 if it has no battery."""
ASK_SECONDS = 60
"""How long an answer from `timedatectl` holds, unless the clock is stepped. Asking starts two processes."""
ANSWER_SECONDS = 2
"""The wait for that answer, which delays events."""

HARDWARE_CLOCK = Path("/sys/class/rtc/rtc0/since_epoch")
DEVICE_TREE = Path("/sys/firmware/devicetree")
TIMESYNCD_FLAG = Path("/run/systemd/timesync/synchronized")

_libc = ctypes.CDLL(None)


class ClockState(Struct, frozen=True, gc=False):
    """The wall clock as it stood at some moment."""

    boot: str
    boot_time: float
    """When the machine started, by that clock. It moves when the clock is stepped."""
    unset: bool

    @classmethod
    def now(cls) -> Self:
        unset = not (_keeps_time_while_off() or _is_synchronised())
        return cls(_boot_id(), _boot_time(), unset)

    def step_until(self, later: "ClockState") -> float:
        """The seconds by which the clock was stepped since. After a reboot that is unknown, and 0."""
        step = later.boot_time - self.boot_time
        return step if later.boot == self.boot and abs(step) >= SMALLEST_STEP_SECONDS else 0.0


class ClockWatcher:
    """Notices steps, to tell which state of the clock gave a time that was read a moment ago."""

    def __init__(self) -> None:
        self._present = self._before_step = ClockState.now()
        self._stepped_at = -math.inf

    def state_that_gave(self, recent: float) -> ClockState:
        earlier, self._present = self._present, ClockState.now()
        uptime = time.clock_gettime(time.CLOCK_BOOTTIME)
        if earlier.step_until(self._present):
            self._before_step, self._stepped_at = earlier, uptime
        if uptime - self._stepped_at > RECENT_SECONDS:
            return self._present
        return min(self._present, self._before_step, key=lambda state: abs(state.boot_time + uptime - recent))


def _boot_time() -> float:
    return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)


@cache
def _boot_id() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text()[:13]
    except OSError:  # hidden by a sandbox, so only this run's times can be compared
        return f"run-{time.time_ns()}"


def _keeps_time_while_off() -> bool:
    """PCs and virtual machines do. A board, which has a device tree, needs a hardware clock that ran."""
    if not DEVICE_TREE.exists():
        return True
    try:
        return abs(int(HARDWARE_CLOCK.read_text()) - time.time()) < HARDWARE_CLOCK_TOLERANCE_SECONDS
    except (OSError, ValueError):
        return False


def _is_synchronised() -> bool:
    if TIMESYNCD_FLAG.exists():
        return True
    timex = (ctypes.c_long * 64)()  # `struct timex` with room to spare; all zeros only reads the state
    if _libc.adjtimex(timex) >= 0:
        return bool(timex[3] < UNSYNCHRONISED_MICROSECONDS)
    # The unit's ProtectClock= refuses that call, and chrony and ntpd leave no flag.
    has_timesyncd = TIMESYNCD_FLAG.parent.exists()
    return not has_timesyncd and _ask_timedatectl((round(_boot_time()), time.monotonic() // ASK_SECONDS))


@lru_cache(maxsize=1)
def _ask_timedatectl(_cache_key: object) -> bool:
    """systemd-timedated makes the same call, outside the sandbox."""
    command = ["timedatectl", "show", "--value", "--property=NTPSynchronized"]
    try:
        return subprocess.run(command, capture_output=True, timeout=ANSWER_SECONDS).stdout.strip() == b"yes"
    except (OSError, subprocess.TimeoutExpired):
        return False
