"""Stored experiments, opened for work or for reading."""

import threading
from typing import NamedTuple

from cachetools import LRUCache, cached

from banditgrid.core.results.manifest import Manifest
from banditgrid.core.running.chunks import Cutting
from banditgrid.core.running.plan import Plan
from banditgrid.store.experiments import Experiments

_KEPT_CELLS = 4_000_000
_MOST_PLANS = 200


class Opened(NamedTuple):
    plan: Plan
    cutting: Cutting


def _weight(manifest: Manifest) -> int:
    """An experiment's memory, counted in cells. Even the largest fits beside others."""
    return min(_KEPT_CELLS // _MOST_PLANS + manifest.grid.cells + len(manifest.steps) // 4, _KEPT_CELLS // 2)


class Plans:
    """Keeps the latest, since a large grid takes tenths of a second to expand."""

    def __init__(self, experiments: Experiments) -> None:
        self._experiments = experiments
        plans: LRUCache[object, Opened] = LRUCache(_KEPT_CELLS, lambda opened: _weight(opened.plan.manifest))
        self.open = cached(plans, condition=threading.Condition())(self._open)
        self.manifest = cached(LRUCache(_KEPT_CELLS, _weight), condition=threading.Condition())(experiments.manifest)

    def _open(self, id: str) -> Opened:
        spec, seconds, threads = self._experiments.spec(id)
        plan = Plan(spec)
        return Opened(plan, Cutting(plan, seconds, threads))
