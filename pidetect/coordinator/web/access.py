"""Who may talk to the web server."""

import base64
import hmac
import ipaddress
import os
import time
from collections import Counter
from collections.abc import Mapping
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pidetect.settings.coordinator import CoordinatorSettings

MAX_WRONG_PASSWORDS = 30
"""From one address in one period: enough for a page's first requests, and too few to guess with."""
PERIOD_SECONDS = 60
"""Wrong passwords are forgotten this often."""

SAFETY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def refusal(status: int, error: str, headers: Mapping[str, str] | None = None, **more: str) -> Response:
    return JSONResponse({"error": error, **more}, status, headers)


def is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return False


class Access:
    """Middleware for every route. Another site's page must get nothing through a visitor's browser."""

    def __init__(self, app: ASGIApp, settings: CoordinatorSettings, password: str | None) -> None:
        self._app = app
        self._password = password
        self._allowed = {_host_name(host) or host.lower() for host in settings.allowed_hosts}
        self._own = {"localhost", settings.host.lower()}
        if password:
            machine = os.uname().nodename.lower()
            self._own |= {machine, f"{machine.partition('.')[0]}.local"}
        self._wrong: Counter[str] = Counter()
        self._period_start = time.monotonic()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SAFETY_HEADERS)
            await send(message)

        headers = Headers(scope=scope)
        refused = self._check_host(scope, headers) or self._check_origin(headers)
        await (refused or self._check_password(scope, headers) or self._app)(scope, receive, send_safely)

    def _check_host(self, scope: Scope, headers: Headers) -> Response | None:
        """Against DNS rebinding, where someone else's name is pointed at this address."""
        name = _host_name(headers.get("host", ""))
        if name in self._own or name in self._allowed or name == scope["server"][0] or is_loopback(name):
            return None
        return refusal(403, "this Host is not known: add it to coordinator.allowed_hosts")

    def _check_origin(self, headers: Headers) -> Response | None:
        origin = headers.get("origin")
        if origin is None:
            return None
        authority = origin.partition("://")[2]
        # A reverse proxy may have replaced the Host.
        if authority.lower() == headers["host"].lower() or _host_name(authority) in self._allowed:
            return None
        return refusal(403, "requests from another site are refused")

    def _check_password(self, scope: Scope, headers: Headers) -> Response | None:
        if not self._password:
            return None
        if time.monotonic() - self._period_start > PERIOD_SECONDS:
            self._wrong.clear()
            self._period_start = time.monotonic()
        client = scope["client"][0] if scope["client"] else ""
        if self._wrong[client] >= MAX_WRONG_PASSWORDS:
            return refusal(429, "too many wrong passwords", {"Retry-After": str(PERIOD_SECONDS)})
        if authorization := headers.get("authorization"):
            if hmac.compare_digest(_basic_password(authorization), self._password.encode()):
                return None
            self._wrong[client] += 1
        challenge = {"WWW-Authenticate": 'Basic realm="pidetect", charset="UTF-8"'}
        return refusal(401, "a password is needed", challenge)


def _host_name(authority: str) -> str:
    """Without the port, which a tunnel may have changed. Empty if it is malformed."""
    try:
        parts = urlsplit(f"//{authority}")
    except ValueError:
        return ""
    return (parts.hostname or "") if parts.netloc == authority and "@" not in authority else ""


def _basic_password(authorization: str) -> bytes:
    scheme, _, encoded = authorization.partition(" ")
    try:
        return base64.b64decode(encoded).partition(b":")[2] if scheme.lower() == "basic" else b""
    except ValueError:
        return b""
