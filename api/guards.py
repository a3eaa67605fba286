"""Who may call: whoever has the token or, with none set, this machine's own programs and pages."""

import base64
import binascii
import secrets
from ipaddress import ip_address

from fastapi import Response
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from banditgrid.api.problems import problem

OPEN_PATHS = ("/", "/healthz", "/readyz")
STATIC = "/static/"

# A browser can only send the token here as a password. It repeats that unasked, so no other path accepts it.
_DOCUMENTATION = ("/docs", "/openapi.json")


def is_loopback(host: str) -> bool:
    """Names other than `localhost` do not count, since whoever owns one decides where it points."""
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    """Stands before the router, so that a new route is closed unless it is listed here."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_unsniffed(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["X-Content-Type-Options"] = "nosniff"
            await send(message)

        headers = Headers(scope=scope)
        refusal = _without_token(self._token, scope["path"], headers) if self._token else _foreign(headers)
        return await (refusal or self._app)(scope, receive, send_unsniffed)


def _foreign(headers: Headers) -> Response | None:
    """Any web page can make a browser call this machine: by its own name (DNS rebinding), or from its own origin."""
    host = headers.get("host", "")
    name, _, port = host.rpartition(":")
    if not is_loopback((name if port.isdecimal() else host).removeprefix("[").removesuffix("]")):
        return problem(403, f"the Host {host[:80]!r} is not loopback; set BANDITGRID_TOKEN to serve other names")
    if (origin := headers.get("origin")) not in (None, f"http://{host}", f"https://{host}"):
        return problem(403, f"the Origin {str(origin)[:80]!r} is not this service's own page")
    return None


def _without_token(token: str, path: str, headers: Headers) -> Response | None:
    if path in OPEN_PATHS or path.startswith(STATIC):
        return None
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    given = b""
    if scheme.lower() == "bearer":
        given = credentials.strip().encode("latin-1")
    elif scheme.lower() == "basic" and path in _DOCUMENTATION:
        given = _password(credentials)
    if secrets.compare_digest(given, token.encode()):
        return None
    challenge = 'Basic realm="Any name, and the token as password"' if path in _DOCUMENTATION else "Bearer"
    detail = "the token is wrong" if given else "this service needs the header `Authorization: Bearer TOKEN`"
    return problem(401, detail, {"WWW-Authenticate": challenge})


def _password(credentials: str) -> bytes:
    try:
        return base64.b64decode(credentials.encode("latin-1")).partition(b":")[2]
    except binascii.Error:
        return b""
