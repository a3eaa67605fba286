"""From modelled work and measured speed: how large to cut chunks, and how long an experiment will take."""

import math
from collections.abc import Sequence

from banditgrid.core.running.plan import Plan
from banditgrid.settings import Settings
from banditgrid.store.workers import Member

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
