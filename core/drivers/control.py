"""A line to running work, from any other thread."""

import threading

import numpy as np

from banditgrid.core.errors import Stopped
from banditgrid.core.spec.domains import Ints


class Control:
    def __init__(self) -> None:
        self.flag = np.zeros(1, np.int64)
        self._counters: dict[int, Ints] = {}

    def stop(self) -> None:
        self.flag[0] = 1

    def check(self) -> None:
        if self.flag[0]:
            raise Stopped("the work was stopped")

    def counter(self) -> Ints:
        """Where the calling thread adds up its pulls."""
        return self._counters.setdefault(threading.get_ident(), np.zeros(1, np.int64))

    @property
    def pulls_done(self) -> int:
        return sum(int(counter[0]) for counter in list(self._counters.values()))
