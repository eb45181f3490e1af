"""The daemon's end of the control socket. Each client has a thread, so none can hold up a frame."""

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
from pidetect.node.control.sight import PackedFrame, Sight
from pidetect.node.control.wire import MAX_REQUEST_BYTES, Identity, Refusal, Reloaded, Request, receive, send
from pidetect.scene.observation import Observation
from pidetect.settings.load import Sources, differences
from pidetect.settings.schema import Settings

MAX_CLIENTS = 32
MAX_STREAMS = 4
STREAM_BACKLOG_BYTES = 32 << 20
REQUEST_SECONDS = 1.0
SEND_SECONDS = 10.0
FRAME_SECONDS = 5.0
RELOAD_SECONDS = 20.0
ACCEPT_RETRY_SECONDS = 0.5


class _Tap:
    """Frames on their way to one client. It drops those that it has no room for."""

    def __init__(self, backlog_bytes: int) -> None:
        self.queue: Queue[tuple[Frame, Observation | None]] = Queue()
        self._backlog_bytes = backlog_bytes

    def has_room_for(self, frame: Frame) -> bool:
        return self.queue.qsize() * sum(plane.nbytes for plane in frame.planes) <= self._backlog_bytes


class ControlServer:
    """Serves `status`, `snapshot`, `watch`, `record` and `config set`, from when it is made until `close`.

    `status` and `reload` are called on clients' threads. `reload` need only ask for one: the client is
    answered at the next `configure`.
    """

    def __init__(
        self, sources: Sources, settings: Settings, status: Callable[[], Status], reload: Callable[[], object]
    ) -> None:
        self._sources = sources
        self._settings = settings
        self._status = status
        self._reload = reload
        self._changed = threading.Condition()
        self._configurations = 0
        self._taps: tuple[_Tap, ...] = ()  # replaced whole, so that `offer` needs no lock
        self._seats = threading.Semaphore(MAX_CLIENTS)
        self._stream_seats = threading.Semaphore(MAX_STREAMS)
        self._closed = False
        self._listener, self.path = sockets.listen(sources.instance)
        threading.Thread(target=self._accept, name="control", daemon=True).start()

    def offer(self, frame: Frame, observation: Observation | None) -> None:
        kept = None
        for tap in self._taps:
            if tap.has_room_for(frame):
                kept = kept or frame.copy()
                tap.queue.put((kept, observation))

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
            self._seats.acquire()
            try:
                connection, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(connection,), name="client", daemon=True).start()
            except (OSError, RuntimeError):  # closed, or out of descriptors or threads for now
                self._seats.release()
                time.sleep(ACCEPT_RETRY_SECONDS)

    def _serve(self, connection: socket.socket) -> None:
        try:
            with connection, suppress(OSError, MessageError):
                connection.settimeout(REQUEST_SECONDS)
                request = receive(connection, Request, MAX_REQUEST_BYTES)
                connection.settimeout(SEND_SECONDS)
                with closing(self._answers(request)) as answers:
                    for answer in answers:
                        send(connection, answer)
        finally:
            self._seats.release()

    def _answers(self, request: Request) -> Generator[object, None, None]:
        try:
            match request:
                case Request.IDENTITY:
                    yield self._identity()
                case Request.STATUS:
                    yield self._status()
                case Request.RELOAD:
                    yield self._reloaded()
                case Request.PENDING:
                    yield self._pending()
                case Request.SIGHT:
                    with self._tap(backlog_bytes=0) as tap:
                        frame, observation = tap.queue.get(timeout=FRAME_SECONDS)
                    yield Sight.of(frame, observation, self._settings.scene)
                case Request.FRAMES:
                    yield from self._stream()
        except Empty:
            status = self._status()
            yield Refusal(
                f"no frame came for {FRAME_SECONDS:g} s: {'; '.join(status.problems) or status.health}"
            )

    def _identity(self) -> Identity:
        return Identity(
            pid=os.getpid(),
            instance=self._sources.instance,
            config=os.fsencode(os.path.realpath(self._sources.path)),
            name=self._settings.name,
            state_dir=os.fsencode(self._settings.state_dir.absolute()),
            pinned=self._sources.pinned,
        )

    def _reloaded(self) -> Reloaded:
        if (outlook := self._pending()).error:
            return outlook
        before = self._configurations
        self._reload()
        with self._changed:
            if not self._changed.wait_for(lambda: self._configurations > before, RELOAD_SECONDS):
                return Reloaded(error=f"it has not reloaded after {RELOAD_SECONDS:g} s")
        return self._pending()

    def _pending(self) -> Reloaded:
        try:
            wanted = self._sources.load()
            check_login(wanted.mqtt)
        except SettingsError as error:
            return Reloaded(error=str(error))
        return Reloaded(pending=tuple(differences(self._settings, wanted)))

    def _stream(self) -> Iterator[object]:
        if not self._stream_seats.acquire(blocking=False):
            yield Refusal(f"{MAX_STREAMS} recordings are under way, which is the limit")
            return
        try:
            with self._tap(STREAM_BACKLOG_BYTES) as tap:
                while not self._closed:
                    yield PackedFrame.of(tap.queue.get(timeout=FRAME_SECONDS)[0])
        finally:
            self._stream_seats.release()

    @contextmanager
    def _tap(self, backlog_bytes: int) -> Iterator[_Tap]:
        tap = _Tap(backlog_bytes)
        with self._changed:
            self._taps += (tap,)
        try:
            yield tap
        finally:
            with self._changed:
                self._taps = tuple(other for other in self._taps if other is not tap)
