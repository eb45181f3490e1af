"""Puts the parts together, and runs the main thread: everything but the frames."""

import logging
import os
import time
from collections.abc import Callable, Mapping
from functools import partial

from pidetect.errors import CameraError, SettingsError
from pidetect.frame import Frame
from pidetect.mqtt.client import check_login
from pidetect.mqtt.messages import Status
from pidetect.node.control.server import ControlServer
from pidetect.node.frame_loop import FrameLoop
from pidetect.node.health import Health
from pidetect.node.main_loop import Inbox
from pidetect.node.pause import recall_pause, remember_pause
from pidetect.node.sinks import FrameSinks
from pidetect.node.uplink.remote import RefusedError
from pidetect.node.uplink.sender import BATCH_SECONDS
from pidetect.node.uplink.uplink import Uplink
from pidetect.service import Service
from pidetect.settings.load import Sources, differences
from pidetect.settings.schema import Settings
from pidetect.version import VERSION

log = logging.getLogger(__name__)

TICK_SECONDS = 0.5
STUCK_SECONDS = 25
"""Longer than opening any camera takes, and shorter than the unit's watchdog."""
FRAMES_STOP_SECONDS = 0.8
SINKS_STOP_SECONDS = 1.5
DELIVERY_SECONDS = 1.0
FAREWELL_SECONDS = 0.4
LINGER_SECONDS = 4
"""At a recording's end nobody is waiting, so delivery goes on until it has not moved for this long."""


class Daemon:
    """One run under one name. Its methods are for the main thread."""

    def __init__(self, sources: Sources, settings: Settings, inbox: Inbox, service: Service) -> None:
        self.settings = settings
        self.successor: Settings | None = None
        """Settings that need a new run."""
        self._sources = sources
        self._inbox = inbox
        self._service = service
        self._stopping = False
        self._tick_at = 0.0
        self._turns, self._stuck_for, self._watched_at = 0, 0.0, time.monotonic()
        run = os.urandom(6).hex()
        self._uplink = Uplink(settings, run, inbox, self._status, self)
        self._sinks = FrameSinks(settings, run, self._uplink.publish_view)
        report = partial(inbox.post, self._uplink.report)
        self._frames = FrameLoop(settings, self._uplink.stream, self._sinks, report, inbox.wake)
        self._frames.pause(recall_pause(settings))
        self._health = Health(settings, run, self._frames, self._uplink, self._sinks)
        self._sinks.open_control(
            partial(ControlServer, sources, settings, self._status, partial(inbox.post, self.reload))
        )

    def run(self, *, wait_for_camera: bool) -> None:
        self._frames.start(
            wait_for_camera=wait_for_camera, on_ready=partial(self._inbox.post, self._on_ready)
        )
        try:
            while not (self._stopping or self._frames.ended):
                self._turn()
                self._watch_frames()
        finally:
            self._shut_down()
        if self._frames.error:
            raise self._frames.error

    def stop(self) -> None:
        self._stopping, self.successor = True, None

    def reload(self) -> None:
        if self._health.stopped and not self.successor:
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

    def pause(self, paused: bool) -> None:
        remember_pause(self.settings, paused)
        self._frames.pause(paused)

    def relearn(self) -> None:
        self._frames.relearn()

    def want_frame(self, take: Callable[[Frame], None]) -> None:
        if trouble := "the camera is paused" if self._frames.paused else self._frames.feed.problem:
            raise RefusedError(trouble)
        self._sinks.want_frame(partial(self._inbox.post, take))

    def _turn(self) -> None:
        had_news = self._uplink.listen(self._tick_at - time.monotonic())
        had_work = self._inbox.run()
        now = time.monotonic()
        if had_news or had_work or now >= self._tick_at:
            self._health.tend(now)
            self._uplink.tend(now, self._frames.feed.index)
            self._service.show(self._health.summary)
            self._tick_at = now + (BATCH_SECONDS if self._uplink.busy else TICK_SECONDS)

    def _watch_frames(self) -> None:
        now = time.monotonic()
        # A turn that took long was this process being suspended, which is not the frame loop's fault.
        self._stuck_for += min(now - self._watched_at, 2 * TICK_SECONDS)
        self._watched_at = now
        if self._frames.turns != self._turns:
            self._turns, self._stuck_for = self._frames.turns, 0.0
            self._service.feed_watchdog(now)
        elif self._stuck_for > STUCK_SECONDS:
            raise CameraError(f"the camera has not answered for {STUCK_SECONDS} s: exiting, for a restart")

    def _on_ready(self) -> None:
        log.info(
            "pidetect %s is running as %s, on %s", VERSION, self.settings.name, self._frames.feed.description
        )
        self._uplink.link.open()
        self._service.ready()

    def _status(self) -> Status:
        return self._health.status()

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
        self._frames.pause(recall_pause(settings))
        self._uplink.configure(settings)
        self._sinks.confirm(settings)

    def _shut_down(self) -> None:
        """However the broker and the camera behave, a stop takes about two seconds at most."""
        closed_by = time.monotonic() + SINKS_STOP_SECONDS
        linger = self._frames.ended and not self._frames.error
        if not self.successor:
            self._service.stopping()
        self._health.stopped = True
        self._frames.stop(FRAMES_STOP_SECONDS)
        self._inbox.run()
        self._uplink.end_motion()
        with self._sinks.closing(closed_by):
            self._deliver(time.monotonic() + DELIVERY_SECONDS, linger=linger)
        self._uplink.close(time.monotonic() + FAREWELL_SECONDS)

    def _deliver(self, deadline: float, *, linger: bool) -> None:
        uplink, backlog, moved_at = self._uplink, 0, 0.0
        while uplink.backlog and uplink.link.is_hopeful:
            now = time.monotonic()
            if uplink.backlog != backlog:
                backlog, moved_at = uplink.backlog, now
            if now > (moved_at + LINGER_SECONDS if linger and not self._stopping else deadline):
                break
            uplink.listen(BATCH_SECONDS)
            self._inbox.run()
            uplink.courier.tend(time.monotonic())
