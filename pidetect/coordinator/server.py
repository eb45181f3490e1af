"""Runs the coordinator until it is told to stop."""

import logging
import os
import signal
import socket
from collections.abc import Callable
from contextlib import closing

import uvicorn

from pidetect.coordinator.hub import Hub
from pidetect.coordinator.web.access import Access, is_loopback
from pidetect.coordinator.web.api import make_app
from pidetect.errors import PidetectError, SettingsError
from pidetect.mqtt.client import read_password
from pidetect.service import Service
from pidetect.settings.coordinator import CoordinatorSettings
from pidetect.settings.schema import Settings

CLOSING_SECONDS = 1
"""At a stop: for requests that are under way."""

log = logging.getLogger(__name__)


def serve(settings: Settings, announce: Callable[[str], None]) -> None:
    """Calls `announce` with the page's address once it answers."""
    password = _password(settings.coordinator)
    stop_signals: list[int] = []
    # uvicorn takes these over while it runs, and sends them on when it has stopped.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: stop_signals.append(received))

    with _bind(settings.coordinator, password) as listener, closing(Hub(settings)) as hub:
        server = _Server(Access(make_app(hub), settings.coordinator, password), hub, stop_signals)
        listener.listen()
        announce(_address(listener))
        Service().ready()
        server.run([listener])


class _Server(uvicorn.Server):
    def __init__(self, app: Access, hub: Hub, early_signals: list[int]) -> None:
        config = uvicorn.Config(
            app,
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",  # Else any client could fill the log with malformed requests.
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=CLOSING_SECONDS,
        )
        super().__init__(config)
        self._hub = hub
        self._early_signals = early_signals
        self._logged: list[str] = []

    async def on_tick(self, counter: int) -> bool:
        """Logs each problem once, and its end."""
        problems = self._hub.problems()
        for problem in problems:
            if problem not in self._logged:
                log.error("%s", problem)
        if self._logged and not problems:
            log.info("Receiving and storing again")
        self._logged = problems
        return await super().on_tick(counter) or bool(self._early_signals)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Hangs up first, since a stream never ends by itself."""
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await super().shutdown(sockets)


def _password(settings: CoordinatorSettings) -> str | None:
    if settings.password_file is None:
        return settings.password
    if password := read_password(settings.password_file, "coordinator.password_file"):
        return password
    raise SettingsError(f"coordinator.password_file: the first line of {settings.password_file} is empty")


def _bind(settings: CoordinatorSettings, password: str | None) -> socket.socket:
    """Takes the port, but does not yet listen."""
    try:
        found = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)
    except (socket.gaierror, UnicodeError):
        raise SettingsError(f"coordinator.host: {settings.host} is not a known name or address") from None
    family, kind, protocol, _, address = min(found)  # IPv4 first
    if not password and not is_loopback(str(address[0])):
        raise SettingsError(
            f"coordinator.host: {settings.host} is open to other machines, so it needs a password: "
            "set coordinator.password_file or coordinator.password"
        )
    listener = socket.socket(family, kind, protocol)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind(address)
    except OSError as error:
        listener.close()
        raise PidetectError(
            f"cannot listen on {settings.host} port {settings.port} ({error.strerror}): "
            "check coordinator.host and coordinator.port"
        ) from None
    return listener


def _address(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    if host in ("0.0.0.0", "::"):
        host = os.uname().nodename
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
