"""Stored experiments, opened for work."""

import threading
from typing import NamedTuple

from cachetools import LRUCache, cached

from banditgrid.core.running.chunks import Cutting
from banditgrid.core.running.plan import Plan
from banditgrid.store.experiments import Experiments

_KEPT_CELLS = 4_000_000
_MOST_PLANS = 200


class Opened(NamedTuple):
    plan: Plan
    cutting: Cutting

    def weight(self) -> int:
        """Its memory, counted in cells. Even the largest plan fits beside others."""
        return min(_KEPT_CELLS // _MOST_PLANS + self.plan.cells + len(self.plan.steps) // 4, _KEPT_CELLS // 2)


class Plans:
    """Keeps the latest, since a large grid takes tenths of a second to expand."""

    def __init__(self, experiments: Experiments) -> None:
        self._experiments = experiments
        self.open = cached(LRUCache(_KEPT_CELLS, Opened.weight), condition=threading.Condition())(self._open)

    def _open(self, id: str) -> Opened:
        spec, seconds, threads = self._experiments.spec(id)
        plan = Plan(spec)
        return Opened(plan, Cutting(plan, seconds, threads))
