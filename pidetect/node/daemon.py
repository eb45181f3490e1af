"""Puts the parts together, and runs the main thread: the broker, reloads, health and systemd."""

import logging
import os
import time
from collections.abc import Callable, Mapping
from functools import partial

from pidetect.errors import CameraError, PidetectError, SettingsError
from pidetect.frame import Frame
from pidetect.mqtt.client import check_login
from pidetect.mqtt.messages import Status
from pidetect.node.control.protocol import Refusal
from pidetect.node.control.server import ControlServer
from pidetect.node.event_loop import EventLoop
from pidetect.node.frame_loop import FrameLoop
from pidetect.node.health import Health
from pidetect.node.pause import pause_marker, recall_pause, remember_pause
from pidetect.node.sinks import FrameSinks
from pidetect.node.uplink.outbox import Export
from pidetect.node.uplink.remote import RefusedError
from pidetect.node.uplink.uplink import Uplink
from pidetect.service import Service
from pidetect.settings.load import Sources, differences
from pidetect.settings.schema import Settings
from pidetect.version import VERSION

log = logging.getLogger(__name__)

CHECK_SECONDS = 1.0
"""Between looks at the frame loop and the problems. Each wakes this thread."""
IDLE_CHECK_SECONDS = 2.5
"""The same while all is well and nothing moves. A stall is still seen when it is due."""
STUCK_SECONDS = 25
"""Longer than opening any camera takes, and shorter than the unit's watchdog."""
FRAMES_STOP_SECONDS = 0.8
"""At a stop: for the frame loop to finish its frame."""
SINKS_STOP_SECONDS = 1.5
"""At a stop: for a clip to be finished."""
DELIVERY_SECONDS = 1.0
"""At a stop: for waiting messages to be sent."""
OFFLINE_SECONDS = 0.4
"""At a stop: for the broker to confirm `offline`."""
SAVE_SECONDS = 6.0
"""At a stop: for a slow card to take the last events. With the others, within the unit's TimeoutStopSec."""
LINGER_SECONDS = 4
"""At a recording's end nobody is waiting, so delivery goes on until it has not moved for this long."""
BACKLOG_POLL_SECONDS = 0.02
"""At a stop: between looks at what is left to send."""


class Daemon:
    """One run under one name. Its methods are for the main thread, unless they say otherwise."""

    def __init__(self, sources: Sources, settings: Settings, loop: EventLoop, service: Service) -> None:
        self.settings = settings
        self.successor: Settings | None = None
        """Settings that need a new run."""
        self.unsaved: Export | None = None
        """After `run`: the outbox, if the card has refused some of it."""
        self._sources = sources
        self._loop = loop
        self._service = service
        self._stopping = False
        self._shutting_down = False
        self._error: Exception | None = None
        self._iterations, self._stuck_for, self._watched_at = 0, 0.0, time.monotonic()
        run = os.urandom(6).hex()
        self._uplink = Uplink(self, run, loop)
        self._sinks = FrameSinks(settings, run, self._uplink.publish_view)
        self._frames = FrameLoop(
            settings, self._uplink, self._sinks, on_change=partial(loop.post, self._check)
        )
        self._health = Health(settings, run, self._frames, self._uplink, self._sinks)
        self._recall_state()
        reload, pause = partial(loop.post, self.reload), partial(loop.post, self._pause_by_command)
        self._sinks.open_control(partial(ControlServer, sources, settings, self.status, reload, pause))

    @property
    def frame_index(self) -> int:
        """For any thread."""
        return self._frames.feed.index

    def run(self, *, wait_for_camera: bool, unsaved: Export | None) -> None:
        """`unsaved` is that of the run before, in this process."""
        if unsaved:
            self._uplink.outbox.take_over(unsaved)
        self._uplink.delivery.start()
        self._frames.start(wait_for_camera=wait_for_camera, on_ready=partial(self._loop.post, self._on_ready))
        try:
            self._check()
            while not (self._stopping or self._error or self._frames.ended):
                if self._uplink.poll(self._loop.timeout()):
                    self._check()
                self._loop.run_ready()
        finally:
            self._shut_down()
        if error := self._error or self._frames.error:
            raise error

    def status(self) -> Status:
        """For any thread."""
        return self._health.status()

    def fail(self, error: Exception) -> None:
        """For any thread. `run` ends, and raises it."""
        self._loop.post(setattr, self, "_error", error)

    def stop(self) -> None:
        self._stopping, self.successor = True, None

    def reload(self) -> None:
        if self._shutting_down and not self.successor:
            return
        self._service.reloading()
        try:
            self._reload(self._sources.load())
        except SettingsError as error:
            log.error("Keeping the old settings: %s", error, extra={"PIDETECT_PROBLEM": "settings"})
            self._sinks.confirm(self.settings)
        if not self.successor:
            self._service.ready()

    def change(self, changes: Mapping[str, object]) -> None:
        self._apply(self._sources.change_remotely(self.settings, changes))

    def pause(self, paused: bool, *, by_command: bool = False) -> None:
        remember_pause(self._sources.locate(self.settings, pause_marker), paused, by_command=by_command)
        self._frames.pause(paused)
        self._check()

    def relearn(self) -> None:
        self._frames.relearn()

    def want_frame(self, take: Callable[[Frame], None]) -> None:
        if trouble := "the camera is paused" if self._frames.paused else self._frames.feed.problem:
            raise RefusedError(trouble)
        self._sinks.want_frame(partial(self._loop.post, take))

    def _pause_by_command(self, paused: bool, answer: Callable[[Status | Refusal], None]) -> None:
        try:
            self.pause(paused, by_command=True)
        except PidetectError as error:
            answer(Refusal(str(error)))
        else:
            answer(self.status())

    def _recall_state(self) -> None:
        self._frames.pause(recall_pause(self._sources.locate(self.settings, pause_marker)))
        self._health.settings_problem = self._sources.remote_problem(self.settings)

    def _check(self) -> None:
        if self._health.update():
            self._uplink.presence.publish_soon()
        if self._service.is_supervised:
            self._service.show(self._health.summary)
        self._watch_frames()
        wait = min(self._frames.feed.overdue_at - time.monotonic(), IDLE_CHECK_SECONDS)
        wait = wait if self._health.is_idle else CHECK_SECONDS
        self._loop.call_later(min(wait, self._service.watchdog_interval), self._check)

    def _watch_frames(self) -> None:
        now = time.monotonic()
        # A long time since the last look was this process being suspended, not the frame loop's fault.
        self._stuck_for += min(now - self._watched_at, IDLE_CHECK_SECONDS)
        self._watched_at = now
        if self._frames.iterations != self._iterations or self._frames.ended:
            self._iterations, self._stuck_for = self._frames.iterations, 0.0
            self._service.feed_watchdog(now)
        elif self._stuck_for > STUCK_SECONDS:
            self.fail(
                CameraError(f"the camera has not answered for {STUCK_SECONDS} s: exiting, for a restart")
            )

    def _on_ready(self) -> None:
        log.info(
            "pidetect %s is running as %s, on %s", VERSION, self.settings.name, self._frames.feed.description
        )
        self._uplink.connection.open()
        self._service.ready()
        self._check()

    def _reload(self, settings: Settings) -> None:
        check_login(settings.mqtt)
        changed = differences(self.settings, settings)
        log.info("Reloaded the settings; changed: %s", ", ".join(changed) or "nothing")
        if self.successor or changed.keys() & {"name", "state_dir", "mqtt.prefix"}:
            self._stopping, self.successor = True, settings
            self._sinks.confirm(settings)
        else:
            self._apply(settings)

    def _apply(self, settings: Settings) -> None:
        self.settings = self._health.settings = settings
        self._frames.configure(settings)
        self._recall_state()
        self._uplink.configure(settings)
        self._sinks.confirm(settings)

    def _shut_down(self) -> None:
        """However the broker and the camera behave, this takes about two seconds at most."""
        closed_by = time.monotonic() + SINKS_STOP_SECONDS
        linger = self._frames.ended and not self._frames.error
        if not self.successor:
            self._service.stopping()
        self._shutting_down = True
        self._frames.stop(FRAMES_STOP_SECONDS)
        self._loop.run_ready()
        uplink = self._uplink
        uplink.end_motion()
        with self._sinks.closing(closed_by):
            self._deliver(time.monotonic() + DELIVERY_SECONDS, linger=linger)
        self._health.stopped = True
        uplink.leave(time.monotonic() + OFFLINE_SECONDS)
        if uplink.delivery.close(SAVE_SECONDS):
            if self.successor and uplink.outbox.problem:
                self.unsaved = uplink.outbox.export()
            uplink.outbox.close()
        self._loop.run_ready()
        self._loop.cancel_timers()

    def _deliver(self, deadline: float, *, linger: bool) -> None:
        uplink, backlog, moved_at = self._uplink, 0, 0.0
        while uplink.backlog and uplink.connection.is_open and not uplink.connection.problem:
            now = time.monotonic()
            if uplink.backlog != backlog:
                backlog, moved_at = uplink.backlog, now
            if now > (moved_at + LINGER_SECONDS if linger and not self._stopping else deadline):
                break
            uplink.poll(BACKLOG_POLL_SECONDS)
            self._loop.run_ready()
