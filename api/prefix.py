"""Serving under a proxy's sub-path."""

import re

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

_PATH = re.compile(r"(/[\w.~-]+)+", re.ASCII)  # nothing that could name another host


class Prefix:
    """A proxy that strips its sub-path names it in `X-Forwarded-Prefix`. Addresses in answers then begin with it."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            prefix = Headers(scope=scope).get("x-forwarded-prefix", "").rstrip("/")
            if _PATH.fullmatch(prefix):
                scope.update(root_path=prefix, path=prefix + scope["path"])
        await self._app(scope, receive, send)
