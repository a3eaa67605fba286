"""A line to running work, from any other thread."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from banditgrid.core.errors import Stopped
from banditgrid.core.spec.domains import Floats


class Control:
    def __init__(self) -> None:
        self.flag = np.zeros(1, np.int64)
        self._counters: dict[int, Floats] = {}
        self._compiled_until = -math.inf

    def stop(self) -> None:
        self.flag[0] = 1

    def check(self) -> None:
        if self.flag[0]:
            raise Stopped("the work was stopped")

    @contextmanager
    def compiling(self) -> Iterator[None]:
        self._compiled_until = math.inf
        try:
            yield
        finally:
            self._compiled_until = time.monotonic()

    def compiled_since(self, moment: float) -> bool:
        return self._compiled_until > moment

    def counter(self) -> Floats:
        """Where the calling thread adds up the modelled seconds of what it has done."""
        return self._counters.setdefault(threading.get_ident(), np.zeros(1))

    @property
    def work_done(self) -> float:
        return sum(float(counter[0]) for counter in list(self._counters.values()))
