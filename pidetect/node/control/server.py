"""The daemon's end of the control socket. Each client has a thread, so none can hold up a frame."""

import math
import os
import socket
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from queue import Empty, Queue

from pidetect.errors import MessageError, SettingsError
from pidetect.frame import Frame
from pidetect.mqtt.client import check_login
from pidetect.mqtt.messages import Status
from pidetect.node.control import sockets
from pidetect.node.control.packed import AnnotatedFrame, PackedFrame
from pidetect.node.control.protocol import (
    MAX_COMMAND_BYTES,
    Command,
    DaemonInfo,
    Refusal,
    ReloadResult,
    receive,
    send,
)
from pidetect.scene.observation import Observation
from pidetect.settings.load import Sources, differences
from pidetect.settings.schema import Settings

MAX_CLIENTS = 32
"""Each has a thread. More wait their turn."""
MAX_STREAMS = 4
"""Recordings at once. Each may hold a backlog."""
STREAM_BACKLOG_BYTES = 32 << 20
"""About five seconds of 640x480 at 15 fps, to ride out a slow card."""
COMMAND_SECONDS = 1.0
"""A client sends its command as it connects, so a silent one is dropped after this."""
SEND_SECONDS = 10.0
"""A client that reads nothing for this long is dropped."""
FRAME_SECONDS = 5.0
"""More than two frame periods at the lowest camera.fps."""
PAUSE_POLL_SECONDS = 0.25
"""How soon a client that waits for a frame hears of a pause."""
RELOAD_SECONDS = 20.0
"""Longer than a camera takes to reopen with new settings."""
ACCEPT_RETRY_SECONDS = 0.5
"""Keeps a lack of descriptors from becoming a busy loop."""


class _NoFrameError(Exception):
    """Its text is the client's answer."""


class _FrameQueue:
    """Frames on their way to one client. It drops those that it has no room for."""

    def __init__(self, backlog_bytes: int) -> None:
        self.frames: Queue[tuple[Frame, Observation]] = Queue()
        self._backlog_bytes = backlog_bytes

    def has_room_for(self, frame: Frame) -> bool:
        return self.frames.qsize() * sum(plane.nbytes for plane in frame.planes) <= self._backlog_bytes


class ControlServer:
    """Serves the commands that ask a running daemon, from when it is made until `close`.

    The callbacks are called on clients' threads. `reload` need only ask for one: the client is answered at
    the next `configure`. `pause` is given the function through which to answer.
    """

    def __init__(
        self,
        sources: Sources,
        settings: Settings,
        status: Callable[[], Status],
        reload: Callable[[], object],
        pause: Callable[[bool, Callable[[Status | Refusal], None]], object],
    ) -> None:
        self._sources = sources
        self._settings = settings
        self._status = status
        self._reload = reload
        self._pause = pause
        self._changed = threading.Condition()
        self._configurations = 0
        self.queues: tuple[_FrameQueue, ...] = ()  # replaced whole, so that `offer` needs no lock
        self._client_slots = threading.Semaphore(MAX_CLIENTS)
        self._stream_slots = threading.Semaphore(MAX_STREAMS)
        self._closed = False
        self._listener, self.path = sockets.listen(sources.instance)
        threading.Thread(target=self._accept, name="control", daemon=True).start()

    def offer(self, frame: Frame, observation: Observation) -> None:
        kept = None
        for queue in self.queues:
            if queue.has_room_for(frame):
                kept = kept or frame.copy()
                queue.frames.put((kept, observation))

    def configure(self, settings: Settings) -> None:
        """Takes the settings in force, after each reload whether or not it succeeded."""
        with self._changed:
            self._settings = settings
            self._configurations += 1
            self._changed.notify_all()

    def close(self) -> None:
        self._closed = True
        with suppress(OSError):
            self.path.unlink()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)  # wakes `accept`, as closing would not
        self._listener.close()

    def _accept(self) -> None:
        while not self._closed:
            self._client_slots.acquire()
            try:
                connection, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(connection,), name="client", daemon=True).start()
            except (OSError, RuntimeError):  # closed, or out of descriptors or threads for now
                self._client_slots.release()
                time.sleep(ACCEPT_RETRY_SECONDS)

    def _serve(self, connection: socket.socket) -> None:
        try:
            with connection, suppress(OSError, MessageError):
                connection.settimeout(COMMAND_SECONDS)
                command = receive(connection, Command, MAX_COMMAND_BYTES)
                connection.settimeout(SEND_SECONDS)
                with closing(self._answers(command)) as answers:
                    for answer in answers:
                        send(connection, answer)
        finally:
            self._client_slots.release()

    def _answers(self, command: Command) -> Generator[object, None, None]:
        try:
            match command:
                case Command.INFO:
                    yield self._info()
                case Command.STATUS:
                    yield self._status()
                case Command.RELOAD:
                    yield self._reloaded()
                case Command.PAUSE | Command.RESUME:
                    answers: Queue[Status | Refusal] = Queue()
                    self._pause(command == Command.PAUSE, answers.put)
                    yield answers.get()
                case Command.PENDING:
                    yield self._pending()
                case Command.ANNOTATED_FRAME:
                    with self._subscription(backlog_bytes=0) as queue:
                        frame, observation = self._next_frame(queue)
                    yield AnnotatedFrame.of(frame, observation, self._settings.scene)
                case Command.FRAMES:
                    yield from self._stream()
        except _NoFrameError as error:
            yield Refusal(str(error))

    def _next_frame(self, queue: _FrameQueue) -> tuple[Frame, Observation]:
        for _ in range(math.ceil(FRAME_SECONDS / PAUSE_POLL_SECONDS)):
            with suppress(Empty):
                return queue.frames.get(timeout=PAUSE_POLL_SECONDS)
            if (status := self._status()).paused:
                raise _NoFrameError("the camera is paused, and films nothing until `pidetect resume`")
        raise _NoFrameError(
            f"no frame came for {FRAME_SECONDS:g} s: {'; '.join(status.problems) or status.health}"
        )

    def _info(self) -> DaemonInfo:
        return DaemonInfo(
            pid=os.getpid(),
            instance=self._sources.instance,
            config=os.fsencode(os.path.realpath(self._sources.path)),
            name=self._settings.name,
            state_dir=os.fsencode(self._settings.state_dir.absolute()),
            default_state_dir=os.fsencode(self._sources.default_state_dir.absolute()),
            pinned=self._sources.pinned,
        )

    def _reloaded(self) -> ReloadResult:
        if (result := self._pending()).error:
            return result
        before = self._configurations
        self._reload()
        with self._changed:
            if not self._changed.wait_for(lambda: self._configurations > before, RELOAD_SECONDS):
                return ReloadResult(error=f"it has not reloaded after {RELOAD_SECONDS:g} s")
        return self._pending()

    def _pending(self) -> ReloadResult:
        try:
            wanted = self._sources.load()
            check_login(wanted.mqtt)
        except SettingsError as error:
            return ReloadResult(error=str(error))
        return ReloadResult(pending=tuple(differences(self._settings, wanted)))

    def _stream(self) -> Iterator[object]:
        if not self._stream_slots.acquire(blocking=False):
            yield Refusal(f"{MAX_STREAMS} recordings are under way, which is the limit")
            return
        try:
            with self._subscription(STREAM_BACKLOG_BYTES) as queue:
                while not self._closed:
                    yield PackedFrame.of(self._next_frame(queue)[0])
        finally:
            self._stream_slots.release()

    @contextmanager
    def _subscription(self, backlog_bytes: int) -> Iterator[_FrameQueue]:
        queue = _FrameQueue(backlog_bytes)
        with self._changed:
            self.queues += (queue,)
        try:
            yield queue
        finally:
            with self._changed:
                self.queues = tuple(other for other in self.queues if other is not queue)
