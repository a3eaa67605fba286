"""How a chunk's id reaches the code that plays it: the one difference between embedded and distributed."""

from collections.abc import Callable, Sequence
from typing import Protocol

from banditgrid.core.errors import BanditgridError
from banditgrid.store.workers import WorkerInfo

# Called when there may be room for another chunk, with an experiment's id if that has ended.
Listener = Callable[[str | None], None]


class TransportDown(BanditgridError):
    """Nothing is lost by it: the database knows what should have been sent."""


class Transport(Protocol):
    def reachable(self, live: Sequence[WorkerInfo]) -> Sequence[WorkerInfo]:
        """The workers that `send` reaches."""

    def send(self, queue: str, chunk: int) -> None: ...

    def backlog(self, queue: str) -> int:
        """How many messages wait in a queue."""

    def announce(self, ended: str | None) -> None:
        """Call every listener, if that is possible at the moment."""

    def close(self) -> None: ...
