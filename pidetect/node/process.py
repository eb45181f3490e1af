"""The daemon as a process: its signals, its successive runs, and its exit."""

import atexit
import os
import signal
import threading

from pidetect.camera.sources import is_live
from pidetect.mqtt.client import check_login
from pidetect.node.daemon import Daemon
from pidetect.node.event_loop import EventLoop
from pidetect.node.logs import start_logging
from pidetect.node.state_move import move_state
from pidetect.node.uplink.outbox import Export
from pidetect.service import Service
from pidetect.settings.load import Sources
from pidetect.settings.schema import Settings


class Process:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._loop = EventLoop()
        self._service = Service()
        self._daemon: Daemon
        self._unsaved: Export | None = None

    def run(self) -> None:
        """Until a signal, or a recording's end. A new name, prefix or state folder starts a new run."""
        self._catch_signals()
        settings = self._sources.load()
        check_login(settings.mqtt)
        # By hand, a missing camera is best said at once. As a service, it is best said in `status`.
        wait_for_camera = self._service.is_supervised and is_live(settings.camera.source)
        status = 1
        try:
            successor = self._run_daemon(settings, wait_for_camera=wait_for_camera)
            while successor:
                successor = self._run_daemon(successor, wait_for_camera=True)
            status = 0
        finally:
            _abandon_stuck_threads(status)

    def _run_daemon(self, settings: Settings, *, wait_for_camera: bool) -> Settings | None:
        start_logging(settings.name)
        move_state(self._sources, settings)
        self._daemon = Daemon(self._sources, settings, self._loop, self._service)
        self._daemon.run(wait_for_camera=wait_for_camera, unsaved=self._unsaved)
        self._unsaved = self._daemon.unsaved
        return self._daemon.successor

    def _catch_signals(self) -> None:
        # The kernel may hand a signal to any thread, and the main one has to wake all the same.
        signal.set_wakeup_fd(self._loop.wakeup_descriptor, warn_on_full_buffer=False)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self._loop.post(lambda: self._daemon.stop()))
        signal.signal(signal.SIGHUP, lambda *_: self._loop.post(lambda: self._daemon.reload()))


def _abandon_stuck_threads(status: int) -> None:
    """picamera2 closes its camera at exit, and would hang there just as the frame loop did."""
    if any(thread.name in ("frames", "capture", "clips") for thread in threading.enumerate()):
        atexit.register(os._exit, status)
