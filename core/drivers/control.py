"""A line to running work, from any other thread."""

import threading

import numpy as np

from banditgrid.core.errors import Stopped
from banditgrid.core.spec.domains import Floats


class Control:
    def __init__(self) -> None:
        self.flag = np.zeros(1, np.int64)
        self._counters: dict[int, Floats] = {}

    def stop(self) -> None:
        self.flag[0] = 1

    def check(self) -> None:
        if self.flag[0]:
            raise Stopped("the work was stopped")

    def counter(self) -> Floats:
        """Where the calling thread adds up the modelled seconds of what it has done."""
        return self._counters.setdefault(threading.get_ident(), np.zeros(1))

    @property
    def work_done(self) -> float:
        return sum(float(counter[0]) for counter in list(self._counters.values()))
