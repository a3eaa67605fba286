"""Chunks played on threads of this process."""

import threading
from collections.abc import Sequence
from queue import SimpleQueue

from banditgrid.settings import Settings
from banditgrid.store.database import Database
from banditgrid.store.workers import WorkerInfo
from banditgrid.worker.plans import Plans
from banditgrid.worker.runner import Runner, describe_self
from banditgrid.worker.transport import Listener


class Embedded:
    def __init__(self, database: Database, plans: Plans, settings: Settings, shared: bool, listener: Listener) -> None:
        self._listener = listener
        self._worker = describe_self(settings, shared)
        self._runner = Runner(database, plans, settings, self._worker, listener)
        self._messages: SimpleQueue[int | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._work, name="banditgrid-worker", daemon=True)
        self._thread.start()

    def _work(self) -> None:
        while (chunk := self._messages.get()) is not None:
            self._runner.run(chunk)

    def reachable(self, live: Sequence[WorkerInfo]) -> Sequence[WorkerInfo]:
        """As it is now, since its row is up to a second behind when it takes up a GPU."""
        return [self._worker for worker in live if worker.name == self._worker.name]

    def send(self, queue: str, chunk: int) -> None:
        self._messages.put(chunk)

    def backlog(self, queue: str) -> int:
        return self._messages.qsize()

    def announce(self, ended: str | None) -> None:
        self._listener(ended)

    def close(self) -> None:
        self._runner.stop()
        self._messages.put(None)
        self._thread.join()
        self._runner.close()
