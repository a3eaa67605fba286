"""What a chunk is played on."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from functools import partial
from typing import Any, Self, TypeVar

from banditgrid.core.drivers.control import Control
from banditgrid.core.drivers.driver import Driver
from banditgrid.core.pool import Pool

T = TypeVar("T")

_TASKS_AHEAD = 2


class Device:
    """Use it in a `with` block."""

    def __init__(self, threads: int, control: Control, gpu: Driver[Any] | None = None) -> None:
        self.threads, self.control, self.gpu = gpu.tasks_at_once(threads) if gpu else threads, control, gpu
        self._pool = Pool(self.threads)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure:
            self.control.stop()  # the other threads' tasks
        self._pool.close()

    def map(self, action: Callable[[Any], T], tasks: Iterable[Any]) -> Iterator[T]:
        """On its threads and in order, without piling up results."""
        if self.threads == 1:
            yield from map(action, tasks)
            return
        started: deque[Future[T]] = deque()
        for task in tasks:
            started.append(self._pool.submit(partial(action, task)))
            if len(started) == _TASKS_AHEAD * self.threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
