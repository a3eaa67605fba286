"""Following experiments for any number of waiting clients, with one query for all and a thread for none."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from fastapi.concurrency import run_in_threadpool

from banditgrid.service.service import Service
from banditgrid.store.models import State

_POLL_SECONDS = 0.25


class _Follower:
    """Holds only the latest state, so a slow client costs no memory. None means that no more states will come."""

    def __init__(self, state: State) -> None:
        self.id = state.id
        self.state: State | None = state
        self.changed = asyncio.Event()

    def tell(self, state: State | None) -> None:
        if state != self.state:
            self.state = state
            self.changed.set()


class Watcher:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._followers: set[_Follower] = set()
        self._look_now = asyncio.Event()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()
        with self._service.listening(lambda id: loop.call_soon_threadsafe(self._look_now.set)):
            polling = asyncio.create_task(self._poll())
            try:
                yield
            finally:
                polling.cancel()

    def release(self) -> None:
        """Let every follower go."""
        while self._followers:
            self._followers.pop().tell(None)

    async def follow(self, state: State) -> AsyncIterator[State]:
        """`state`, then each change, until the experiment ends or is deleted, or the database or this server stops."""
        follower = _Follower(state)
        self._followers.add(follower)
        self._look_now.set()  # it may have ended since `state` was read
        try:
            while latest := follower.state:
                follower.changed.clear()
                yield latest
                if latest.ended:
                    return
                await follower.changed.wait()
        finally:
            self._followers.discard(follower)

    async def _poll(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._look_now.wait(), _POLL_SECONDS)
            self._look_now.clear()
            if not (followers := set(self._followers)):
                continue
            try:
                states = await run_in_threadpool(self._service.states, {follower.id for follower in followers})
            except Exception:  # each client asks again, and so gets the error as its own answer
                self.release()
            else:
                for follower in followers & self._followers:
                    follower.tell(states.get(follower.id))
