"""Threads to play on, which need not be waited for: nothing can cut short compiling, or working out a table."""

import atexit
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from queue import SimpleQueue
from typing import Any, TypeVar
from weakref import WeakSet

from banditgrid.core.errors import Stopped

T = TypeVar("T")

_GLANCE_SECONDS = 0.05

uncut = threading.Lock()
"""Held for a moment's work that `exit_at_once` must not cut in two."""

_left_behind: WeakSet[threading.Thread] = WeakSet()


class Pool:
    """At exit, the standard library's pool would finish all its tasks before anything could tell them to stop."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._tasks: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._threads: list[threading.Thread] = []

    def submit(self, action: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        self._tasks.put((future, action))
        if len(self._threads) < self._size:
            self._threads.append(threading.Thread(target=self._work, name="banditgrid-kernel", daemon=True))
            self._threads[-1].start()
        return future

    def close(self, waiting: bool = True) -> None:
        """Its threads end once the tasks are done."""
        for _ in self._threads:
            self._tasks.put(None)
        if waiting:
            for thread in self._threads:
                thread.join()
        else:
            _left_behind.update(self._threads)

    def _work(self) -> None:
        while task := self._tasks.get():
            try:
                task[0].set_result(task[1]())
            except BaseException as error:
                task[0].set_exception(error)
            del task  # or its result would be held until the next one comes


def interruptible(action: Callable[[], T], stopped: threading.Event | None = None) -> T:
    """What `action` gives. Ctrl-C leaves it behind, and so does `stopped`, which raises Stopped."""
    pool = Pool(1)
    future = pool.submit(action)
    try:
        while not wait([future], _GLANCE_SECONDS).done:
            if stopped and stopped.is_set():
                raise Stopped("the work was stopped")
        return future.result()
    finally:
        pool.close(waiting=future.done())


def exit_at_once(code: int) -> None:
    """End the process, if an orderly exit would have to wait."""
    if any(thread.is_alive() for thread in _left_behind):
        sys.stdout.flush()
        with uncut:
            os._exit(code)


@atexit.register
def finish_left_behind() -> None:
    """An exit would take LLVM apart under them, and a fork would copy the locks that they hold."""
    for thread in list(_left_behind):
        thread.join()
