"""Checks the systemd unit, and a Pi's power, heat and contiguous memory."""

import re
import subprocess
from collections.abc import Iterator

from pidetect.admin.doctor.finding import CheckContext, Finding, failure, passed, skipped, warning
from pidetect.camera.remedies import CMA_ADVICE
from pidetect.settings import places
from pidetect.settings.camera import PI

TOOL_SECONDS = 10
"""For systemctl or vcgencmd, which take well under a second unless they hang."""
UNIT_PROPERTIES = "LoadState,ActiveState,SubState,UnitFileState,ExecMainStatus,NRestarts"
BAD_CONFIG = "78"
"""The daemon's exit status, EX_CONFIG."""

UNDER_VOLTAGE = 0b0001
"""A bit of `vcgencmd get_throttled`."""
TOO_HOT = 0b1110
"""Its bits for a capped frequency, throttling and the soft temperature limit."""
SINCE_BOOT = 16

ENOUGH_CMA_MEGABYTES = 64
"""What Raspberry Pi OS reserves on a Zero."""
"""Each bit is repeated this much higher, where it stays set until the next boot."""


def check_unit(context: CheckContext) -> Iterator[Finding]:
    unit = places.service_unit(context.sources.instance)
    if not places.is_service_config(context.sources.path):
        yield skipped(f"no unit reads {context.sources.path}")
        return
    shown = _output_of("systemctl", "show", f"--property={UNIT_PROPERTIES}", unit)
    state = dict(line.partition("=")[::2] for line in (shown or "").splitlines())
    log = f"see `journalctl -u {unit} -e`"
    if shown is None:
        yield skipped("systemd is not running")
    elif state["LoadState"] == "not-found":
        yield warning(f"{unit} is not installed, so nothing starts at boot: sudo deploy/install.sh")
    elif state["LoadState"] != "loaded":
        yield failure(f"{unit} is {state['LoadState']}: see `systemctl status {unit}`")
    elif state["ActiveState"] == "failed" and state["ExecMainStatus"] == BAD_CONFIG:
        yield failure(f"{unit} stopped on a bad config: once it is mended, sudo systemctl restart {unit}")
    elif state["SubState"].startswith("auto-restart"):
        yield failure(f"{unit} keeps stopping and restarting: {log}")
    elif state["ActiveState"] not in ("active", "activating", "reloading"):
        yield failure(f"{unit} is {state['ActiveState']}: sudo systemctl enable --now {unit}, then {log}")
    elif not state["UnitFileState"].startswith("enabled"):
        yield warning(f"{unit} runs, but will not start at boot: sudo systemctl enable {unit}")
    elif state["NRestarts"] != "0":
        yield warning(f"{unit} runs, after {state['NRestarts']} restarts: {log}")
    else:
        yield passed(f"{unit} is active, and starts at boot")


def check_board(_: CheckContext) -> Iterator[Finding]:
    answer = _output_of("vcgencmd", "get_throttled") or ""
    if not answer.startswith("throttled=0x"):
        yield skipped("vcgencmd does not answer: this is not a Pi, or you are not in the video group")
        return
    flags = int(answer.partition("=")[2], 16)
    power = "use the official power supply, and a short, thick cable"
    cooling = "add a heat sink or a fan, or lower camera.fps"
    if flags & UNDER_VOLTAGE:
        yield failure(f"the voltage is too low, which slows the Pi and can damage its card: {power}")
    elif flags & TOO_HOT:
        yield warning(f"the Pi is hot, and has slowed down: {cooling}")
    elif flags >> SINCE_BOOT & UNDER_VOLTAGE:
        yield warning(f"the voltage has been too low since boot: {power}")
    elif flags >> SINCE_BOOT & TOO_HOT:
        yield warning(f"the Pi has been hot enough to slow down since boot: {cooling}")
    else:
        yield passed("no low voltage or throttling since boot")


def check_cma(context: CheckContext) -> Iterator[Finding]:
    """Free CMA says little, since the kernel lends it to the page cache."""
    meminfo = places.root() / "proc/meminfo"
    found = re.search(r"CmaTotal: +(\d+) kB", meminfo.read_text()) if meminfo.exists() else None
    if not found or not PI.fullmatch(context.settings.camera.source):
        return
    megabytes = int(found[1]) // 1024
    reserved = (
        f"{megabytes} MB of contiguous memory (CMA) is reserved for the camera's and the display's buffers"
    )
    yield passed(reserved) if megabytes >= ENOUGH_CMA_MEGABYTES else warning(f"only {reserved}: {CMA_ADVICE}")


def _output_of(*command: str) -> str | None:
    """None if the tool is missing or fails."""
    try:
        return subprocess.run(
            command, capture_output=True, text=True, timeout=TOOL_SECONDS, check=True
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None
