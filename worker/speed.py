"""A worker's measure of its own speed."""

import statistics
from collections import deque

from banditgrid.core.running.chunks import Chunk, pulls, work
from banditgrid.core.running.plan import Plan
from banditgrid.store.workers import Member

_SHORTEST_SECONDS = 0.025  # of a chunk whose time says anything about speed


class Speedometer:
    """Keeps a worker's description of its own speed up to date."""

    def __init__(self, member: Member) -> None:
        self._member = member
        self._rates: deque[float] = deque(maxlen=9)
        self._speeds: deque[float] = deque(maxlen=9)

    def record(self, plan: Plan, chunk: Chunk, seconds: float) -> None:
        self._member.chunks_done += 1
        self._rates.append(pulls(plan, chunk) / seconds)
        self._member.pulls_per_second = statistics.median(self._rates)
        modelled = work(plan, chunk) / self._member.threads
        if modelled >= max(_SHORTEST_SECONDS, 0.9 * plan.costs.longest):  # or some threads were idle
            self._speeds.append(modelled / seconds)
        if len(self._speeds) >= 3:  # enough for the median to pass over a chunk that had to compile
            self._member.speed = statistics.median(self._speeds)
