"""Slow work, in pools by kind, so that a crowd of one kind holds up no other and takes bounded memory."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Generator, Iterator, Mapping
from contextlib import aclosing, closing, suppress
from typing import TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Message, Receive, Scope, Send

T = TypeVar("T")
Body = tuple[Generator[bytes], Mapping[str, str]]
"""Pieces, and the headers that go before them."""

STALLED_SECONDS = 3.0
_SENT_AT_ONCE = 2**18  # the server keeps this much even for a client that has been cut off


class Pool:
    def __init__(self, threads: int, downloads: int = 1) -> None:
        self._threads = CapacityLimiter(threads)
        self.downloads = CapacityLimiter(downloads)

    async def run(self, work: Callable[[], T]) -> T:
        return await to_thread.run_sync(work, limiter=self._threads)


class Pools:
    def __init__(self) -> None:
        self.specs = Pool(threads=4)
        self.uploads = Pool(threads=2)
        self.tables = Pool(threads=3, downloads=6)
        self.replays = Pool(threads=1, downloads=2)  # one may compile for many seconds


def pools(request: Request) -> Pools:
    found: Pools = request.app.state.pools
    return found


class _Stalled(Exception):
    pass


class Download(Response):
    """An answer that is begun only when the pool has room for it. A client that stops reading gives way to others."""

    def __init__(self, pool: Pool, begin: Callable[[], Body], media_type: str) -> None:
        super().__init__(media_type=media_type)
        self._pool, self._begin = pool, begin

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_unless_stalled(message: Message) -> None:
            sending = asyncio.ensure_future(send(message))
            try:
                while not (await asyncio.wait([sending], timeout=STALLED_SECONDS))[0]:
                    if self._pool.downloads.statistics().tasks_waiting:
                        raise _Stalled
                sending.result()
            finally:
                sending.cancel()

        async with self._pool.downloads:
            pieces, headers = await self._pool.run(self._begin)
            # Left to the garbage collector, broken-off answers would keep their rows for long.
            with closing(pieces), suppress(_Stalled):  # the server breaks off an answer that is left unfinished
                async with aclosing(self._stream(pieces)) as stream:
                    response = StreamingResponse(stream, headers=headers, media_type=self.media_type)
                    await response(scope, receive, send_unless_stalled)

    async def _stream(self, pieces: Iterator[bytes]) -> AsyncGenerator[bytes]:
        """A thread is held only while a piece is made, not while a slow reader takes it."""
        while (piece := await self._pool.run(lambda: next(pieces, None))) is not None:
            for start in range(0, len(piece), _SENT_AT_ONCE):
                yield piece[start : start + _SENT_AT_ONCE]
