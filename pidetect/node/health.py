"""How the daemon is doing: its rates, its problems, and the `status` that tells of them."""

import logging
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple

from pidetect.mqtt.messages import MAX_TEXT, Status, V, scene_revision
from pidetect.node.frame_loop import FrameLoop
from pidetect.node.sinks import FrameSinks
from pidetect.node.uplink.uplink import Uplink
from pidetect.settings.schema import Settings
from pidetect.version import VERSION

log = logging.getLogger(__name__)

RATE_SECONDS = 5.0
"""Rates are means over this long."""
SHORTEST_RATE_SECONDS = 0.4
"""A shorter time holds too few frames to give a rate."""
OVERLOAD_STARTS, OVERLOAD_ENDS = 0.5, 0.2
"""Shares of frames skipped, or of messages dropped."""
THERMOMETER = Path("/sys/class/thermal/thermal_zone0/temp")
OVERLOADS = {
    "speed": "frames come faster than they are handled, and are skipped: lower camera.fps or the size",
    "link": "foreground messages are dropped, as the link to the broker is too slow for them",
}


class _Totals(NamedTuple):
    seconds: float
    handled: float
    busy_seconds: float
    skipped: float
    unsent: float


class Health:
    """`status` may be called from any thread."""

    def __init__(
        self, settings: Settings, run: str, frames: FrameLoop, uplink: Uplink, sinks: FrameSinks
    ) -> None:
        self.settings = settings
        self.settings_problem: str | None = None
        self.stopped = False
        self._run = run
        self._frames = frames
        self._uplink = uplink
        self._sinks = sinks
        self._started = time.monotonic()
        self._history: deque[_Totals] = deque()
        self._recent = _Totals(0, 0, 0, 0, 0)
        self._logged: dict[str, str] = {}
        self._reported: object = None

    @property
    def summary(self) -> str:
        """One line, for `systemctl status`."""
        problems = self._problems()
        doing = f"{self._health(problems)}, {self._method()[0]} at {self._fps():.0f} fps"
        return "; ".join([f"{self.settings.name}: {doing}", *problems.values()])

    @property
    def is_idle(self) -> bool:
        """Whether, as of the last `update`, the rates are known, all is well and nothing moves."""
        frames, seen = self._frames, self._frames.observation
        if self._logged or self._recent.seconds < RATE_SECONDS or frames.ended:
            return False
        return seen is not None and not seen.motion

    def update(self) -> bool:
        """Measures the rates, and logs problems that began or ended. True calls for a new status."""
        self._measure(time.monotonic())
        problems = self._problems()
        self._log_changes(problems)
        problems.pop("broker", None)  # a new connection starts with a status of its own
        frames, outbox = self._frames, self._uplink.outbox
        dropped = outbox.events.counts.dropped, outbox.tracks.counts.dropped
        before, self._reported = (
            self._reported,
            (problems, frames.paused, self._method(), self._shape(), dropped),
        )
        return before != self._reported

    def status(self) -> Status:
        frames, uplink, recent, problems = self._frames, self._uplink, self._recent, self._problems()
        mode, reason = self._method()
        height, width = self._shape()
        scene, outbox = self.settings.scene, uplink.outbox
        return Status(
            v=V,
            camera=self.settings.name,
            time=round(time.time(), 3),
            health=self._health(problems),
            paused=frames.paused,
            problems=tuple(problems.values()),
            mode=mode,
            reason=reason,
            fps=round(self._fps(), 1),
            frame_ms=round(1000 * recent.busy_seconds / max(recent.handled, 1), 2),
            frames=frames.handled,
            dropped=frames.feed.skipped,
            dropped_messages=uplink.foreground.dropped,
            queued_events=outbox.events.waiting,
            dropped_events=outbox.events.counts.dropped,
            queued_tracks=outbox.tracks.waiting,
            dropped_tracks=outbox.tracks.counts.dropped,
            outbox=outbox.status,
            foreground=self.settings.publish.foreground,
            temperature=_temperature(),
            version=VERSION,
            run=self._run,
            uptime=round(time.monotonic() - self._started, 1),
            width=width,
            height=height,
            zones=scene.zones,
            ignore=scene.ignore,
            lines=scene.lines,
            zone_heights=scene.zone_heights,
            scene_revision=scene_revision(scene),
            remote=self.settings.remote.allowed,
        )

    def _health(self, problems: dict[str, str]) -> str:
        if self.stopped:
            return "stopped"
        if "camera" in problems:
            return "stalled"
        if self._frames.paused:
            return "paused"
        return "degraded" if problems else "ok"

    def _method(self) -> tuple[str, str]:
        """What the detector reports as its mode, and why."""
        seen = self._frames.observation
        return (seen.result.mode, seen.result.reason) if seen else (str(self.settings.detector.mode), "")

    def _shape(self) -> tuple[int | None, int | None]:
        seen = self._frames.observation
        return seen.result.shape if seen else (None, None)

    def _fps(self) -> float:
        recent = self._recent
        return recent.handled / recent.seconds if recent.seconds >= SHORTEST_RATE_SECONDS else 0.0

    def _measure(self, now: float) -> None:
        frames = self._frames
        counts = _Totals(
            now, frames.handled, frames.busy_seconds, frames.feed.skipped, self._uplink.foreground.held_back
        )
        self._history.append(counts)
        while len(self._history) > 1 and now - self._history[1].seconds >= RATE_SECONDS:
            self._history.popleft()
        self._recent = _Totals(*(new - old for new, old in zip(counts, self._history[0], strict=True)))

    def _problems(self) -> dict[str, str]:
        recent = self._recent
        found = {
            "camera": None if self._frames.ended else self._frames.feed.problem,
            "settings": self.settings_problem,
            **self._uplink.problems,
            "clips": self._sinks.clips.problem,
            "control": self._sinks.control_problem,
            "speed": self._overload("speed", recent.skipped, recent.skipped + recent.handled),
            "link": self._overload("link", recent.unsent, recent.handled),
        }
        return {kind: _as_text(text) for kind, text in found.items() if text}

    def _overload(self, kind: str, lost: float, total: float) -> str | None:
        share = OVERLOAD_ENDS if kind in self._logged else OVERLOAD_STARTS
        return OVERLOADS[kind] if self._recent.seconds >= RATE_SECONDS and lost > share * total else None

    def _log_changes(self, problems: dict[str, str]) -> None:
        for kind, text in problems.items():
            if self._logged.get(kind) != text:
                log.warning("%s", text, extra={"PIDETECT_PROBLEM": kind})
        for kind in self._logged.keys() - problems.keys():
            log.info("The %s problem is over", kind, extra={"PIDETECT_PROBLEM": kind})
        self._logged = dict(problems)


def _as_text(problem: str) -> str:
    """A path may hold bytes that are not UTF-8, which JSON cannot carry."""
    return problem.encode(errors="replace").decode()[:MAX_TEXT]


def _temperature() -> float | None:
    try:
        return round(int(THERMOMETER.read_text()) / 1000, 1)
    except (OSError, ValueError):
        return None
