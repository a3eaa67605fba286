"""From modelled work and measured speed: how large to cut chunks, and how long an experiment will take."""

import math
import statistics
from collections import deque
from collections.abc import Sequence

from banditgrid.core.chunks import Chunk, pulls, work
from banditgrid.core.plan import Plan
from banditgrid.store.workers import Member
from banditgrid.worker.settings import Settings

_SHORTEST_SECONDS = 0.05  # below this, a chunk's messages and transactions are no longer small beside it
_OVERHEAD_SECONDS = 0.12
_STORING_A_CELL, _STORING_A_ROW = 5e-6, 3.5e-7  # the database's part, which more workers do not shorten


def chunk_size(plan: Plan, crew: Sequence[Member], settings: Settings) -> tuple[float, int]:
    """The modelled seconds and the threads to cut for, such that no worker is left to finish alone."""
    if not crew:
        return settings.chunk_seconds, 1
    weakest = min(crew, key=_power)
    rounds = math.ceil(plan.work / (len(crew) * _power(weakest) * settings.chunk_seconds))
    seconds = plan.work / (len(crew) * _power(weakest) * max(1, rounds)) if len(crew) > 1 else settings.chunk_seconds
    return min(settings.chunk_seconds, max(_SHORTEST_SECONDS, seconds)) * weakest.speed, weakest.threads


def seconds(plan: Plan, crew: Sequence[Member]) -> float:
    shared = plan.work / (sum(map(_power, crew)) or 1.0)
    alone = plan.costs.longest / max((member.speed for member in crew), default=1.0)
    return _OVERHEAD_SECONDS + max(shared, alone) + plan.cells * (_STORING_A_CELL + _STORING_A_ROW * len(plan.steps))


def _power(member: Member) -> float:
    return member.threads * member.speed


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
        if modelled >= max(_SHORTEST_SECONDS / 2, 0.9 * plan.costs.longest):  # or some threads were idle
            self._speeds.append(modelled / seconds)
        if len(self._speeds) >= 3:  # enough for the median to pass over a chunk that had to compile
            self._member.speed = statistics.median(self._speeds)
