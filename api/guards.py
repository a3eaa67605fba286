"""Who may call: whoever has a token or, with none set, this machine's own programs and pages."""

import base64
import binascii
import secrets
from ipaddress import ip_address

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from banditgrid.api.problems import problem
from banditgrid.core.errors import BanditgridError
from banditgrid.store.tokens import Tokens

OPEN_PATHS = ("/", "/healthz", "/readyz")
STATIC = "/static/"

# A browser can only send the token here as a password. It repeats that unasked, so no other path accepts it.
_DOCUMENTATION = ("/docs", "/openapi.json")

# They take a spec, but change nothing.
_READING_POSTS = ("/v1/estimates", "/v1/places")


def is_loopback(host: str) -> bool:
    """Names other than `localhost` do not count, since whoever owns one decides where it points."""
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    """Stands before the router, so that a new route is closed unless it is listed here.

    It leaves `caller` in the request's state: the name of a personal token, or None for the administrator.
    """

    def __init__(self, app: ASGIApp, token: str | None, personal: Tokens) -> None:
        self._app = app
        self._token = token
        self._personal = personal

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_unsniffed(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["X-Content-Type-Options"] = "nosniff"
            await send(message)

        request = Request(scope)
        request.state.caller = None
        refusal = await self._admit(self._token, request) if self._token else _foreign(request.headers)
        return await (refusal or self._app)(scope, receive, send_unsniffed)

    async def _admit(self, administrators: str, request: Request) -> Response | None:
        path = request.scope["path"]
        given = _token_in(request.headers, path)
        if path in OPEN_PATHS or path.startswith(STATIC) or secrets.compare_digest(given, administrators.encode()):
            return None
        try:
            token = await run_in_threadpool(self._personal.find, given.decode("latin-1"))
        except BanditgridError:  # its words would tell a stranger where the database is
            return problem(503, "the database is unavailable")
        if token is None:
            challenge = 'Basic realm="Any name, and the token as password"' if path in _DOCUMENTATION else "Bearer"
            detail = "the token is wrong" if given else "this service needs the header `Authorization: Bearer TOKEN`"
            return problem(401, detail, {"WWW-Authenticate": challenge})
        if token.read_only and request.method not in ("GET", "HEAD") and path not in _READING_POSTS:
            return problem(403, f"the token of {token.name} may only read")
        request.state.caller = token.name
        return None


def _foreign(headers: Headers) -> Response | None:
    """Any web page can make a browser call this machine: by its own name (DNS rebinding), or from its own origin."""
    host = headers.get("host", "")
    name, _, port = host.rpartition(":")
    if not is_loopback((name if port.isdecimal() else host).removeprefix("[").removesuffix("]")):
        return problem(403, f"the Host {host[:80]!r} is not loopback; set BANDITGRID_TOKEN to serve other names")
    if (origin := headers.get("origin")) not in (None, f"http://{host}", f"https://{host}"):
        return problem(403, f"the Origin {str(origin)[:80]!r} is not this service's own page")
    return None


def _token_in(headers: Headers, path: str) -> bytes:
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return credentials.strip().encode("latin-1")
    return _password(credentials) if scheme.lower() == "basic" and path in _DOCUMENTATION else b""


def _password(credentials: str) -> bytes:
    try:
        return base64.b64decode(credentials.encode("latin-1")).partition(b":")[2]
    except binascii.Error:
        return b""
