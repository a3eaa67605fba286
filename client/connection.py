"""HTTP calls that ride out a restart of the server, and whose refusals become the errors of embedded use."""

import logging
import os
import re
import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import httpx2

from banditgrid.core.errors import BanditgridError, Problem, QueryError, SpecError
from banditgrid.store.errors import Forbidden, Incompatible, NotFound, TooManyUnfinished, Unavailable

T = TypeVar("T")

_FIRST_CONTACT_SECONDS = 10.0  # an address that has never answered is more likely mistyped than restarting
_LONGEST_PAUSE_SECONDS = 1.0
_TIMEOUT = httpx2.Timeout(60, connect=5)
_ERRORS: dict[int, type[BanditgridError]] = {
    403: Forbidden,
    404: NotFound,
    409: Incompatible,
    422: QueryError,
    429: TooManyUnfinished,
    502: Unavailable,
    503: Unavailable,
    504: Unavailable,
}

log = logging.getLogger(__name__)


class Connection:
    def __init__(self, url: str, token: str | None, patience: float) -> None:
        base = _checked_url(url)
        self._shown_url = without_password(url)
        if token and not (token.isascii() and token.isprintable()):
            raise BanditgridError("the token must be printable ASCII")
        headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}
        self._open = partial(httpx2.Client, base_url=base, headers=headers, timeout=_TIMEOUT)
        self._http, self._process = self._open(), os.getpid()
        self._patience = patience
        self._reached = False

    def close(self) -> None:
        self._http.close()

    def call(self, method: str, path: str, read: Callable[[httpx2.Response], T], **request: Any) -> T:
        """What `read` makes of the streamed answer. The call may be sent again, so repeating it must do no harm."""
        failing_since, pause = None, 0.05
        while True:
            try:
                return self._once(method, path, read, request)
            except (httpx2.TransportError, Unavailable) as error:
                self._reached |= not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
                patience = self._patience if self._reached else min(self._patience, _FIRST_CONTACT_SECONDS)
                trouble = f"{self._shown_url} is unavailable ({str(error) or type(error).__name__})"
                failing_since = failing_since or time.monotonic()
                if time.monotonic() - failing_since >= patience:
                    raise Unavailable(f"{trouble}; gave up after {patience:g} s") from None
                if pause < _LONGEST_PAUSE_SECONDS <= 2 * pause:
                    log.warning("%s; trying for up to %g s", trouble, patience)
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _once(self, method: str, path: str, read: Callable[[httpx2.Response], T], request: dict[str, Any]) -> T:
        if self._http.is_closed or self._process != os.getpid():  # a fork would share its sockets with its parent
            self._http, self._process = self._open(), os.getpid()
        with self._http.stream(method, path, **request) as response:
            self._reached = True
            if not response.is_success:
                raise self._refusal(response)
            wanted, given = response.request.headers["accept"], response.headers.get("content-type", "")
            if given.startswith("text/") and not given.startswith(wanted):
                raise BanditgridError(f"{self._shown_url} answers, but not as a banditgrid server does")
            return read(response)

    def _refusal(self, response: httpx2.Response) -> BanditgridError:
        status = response.status_code
        kind = _ERRORS.get(status, BanditgridError)
        if not response.headers.get("content-type", "").startswith("application/problem+json"):
            answer = f"HTTP {status} {response.reason_phrase}"
            if kind is Unavailable:  # from a proxy in front of the server
                return Unavailable(answer)
            return BanditgridError(f"{self._shown_url} answers {answer}; is it the address of a banditgrid server?")
        response.read()
        problem = response.json()
        if "errors" in problem:
            return SpecError(Problem(error["pointer"], error["detail"]) for error in problem["errors"])
        if status == 401:
            return BanditgridError(
                f"{self._shown_url} needs its token: set BANDITGRID_TOKEN to the server's, or to a personal one"
            )
        return kind(problem["detail"])


def without_password(url: str) -> str:
    return re.sub(r"^(\w+://)?.*@", r"\1", url.strip())


def _checked_url(text: str) -> httpx2.URL:
    try:
        if (url := httpx2.URL(text.strip())).scheme in ("http", "https") and url.host and (url.port or 0) < 2**16:
            return url
    except httpx2.InvalidURL:
        pass
    raise QueryError(f"{without_password(text)!r} is not a server's address, such as http://127.0.0.1:8000")
