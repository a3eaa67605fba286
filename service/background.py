"""The threads that schedule chunks and, embedded, play them. They start when needed, and stop for a fork."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from weakref import WeakSet

from banditgrid.core.pool import finish_left_behind
from banditgrid.service.scheduler import Scheduler
from banditgrid.settings import Settings
from banditgrid.store.database import Database
from banditgrid.worker.embedded import Embedded
from banditgrid.worker.plans import Plans
from banditgrid.worker.transport import Listener, Transport


class Background:
    def __init__(self, database: Database, plans: Plans, settings: Settings, listener: Listener) -> None:
        self._database, self._plans, self._settings, self._listener = database, plans, settings, listener
        self._shared = False
        self._own: set[str] = set()
        self._scheduler: Scheduler | None = None
        self._changing = threading.RLock()
        self._stopping = ExitStack()
        with _forking:
            _all.add(self)

    @property
    def obstacle(self) -> str | None:
        return scheduler.obstacle if (scheduler := self._scheduler) else None

    def covers(self, id: str) -> bool:
        return self._shared or id in self._own

    def start(self, shared: bool = False) -> None:
        """If `shared`, on every unfinished experiment, and otherwise on those that are taken up."""
        with self._changing:
            if self._scheduler is None:
                self._shared |= shared
                transport = self._stopping.enter_context(closing(self._transport()))
                self._scheduler = Scheduler(self._database, self._plans, transport, self._settings, self.covers)
                self._scheduler.start()
                self._stopping.callback(self._scheduler.close)

    def take_up(self, id: str) -> None:
        if not self._shared:
            self._own.add(id)
        self.wake()

    def wake(self) -> None:
        if scheduler := self._scheduler:
            scheduler.wake()

    def stop(self) -> None:
        """The chunks that are being played are handed back."""
        with self._changing:
            self._stopping.close()
            self._scheduler = None

    @contextmanager
    def paused(self) -> Iterator[None]:
        """A fork copies no thread, but every lock that one holds. So there is none in here, and no connection."""
        with self._changing:
            process, was_running = os.getpid(), self._scheduler is not None
            self.stop()
            finish_left_behind()
            with self._database.disconnected():
                yield
            if os.getpid() != process:
                self._shared, self._own = False, set()
            elif was_running:
                self.start()

    def _transport(self) -> Transport:
        if not self._settings.broker_url:
            return Embedded(self._database, self._plans, self._settings, self._shared, self._listener)
        from banditgrid.worker.broker import Broker  # embedded commands are spared importing Celery

        broker = Broker(self._settings.broker_url)
        broker.listen(self._listener)
        return broker


_all: WeakSet[Background] = WeakSet()
_forking = threading.Lock()
_pauses = ExitStack()


def _before_fork() -> None:
    _pauses.enter_context(_forking)
    finish_left_behind()
    for background in _all:
        _pauses.enter_context(background.paused())


def _after_fork() -> None:
    _pauses.pop_all().close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
