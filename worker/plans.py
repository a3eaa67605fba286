"""Stored experiments, opened for work."""

from functools import lru_cache
from typing import NamedTuple

from banditgrid.core.chunks import Cutting
from banditgrid.core.plan import Plan
from banditgrid.store.experiments import Experiments


class Opened(NamedTuple):
    plan: Plan
    cutting: Cutting


class Plans:
    """Keeps the latest few, since a large grid takes tenths of a second to expand."""

    def __init__(self, experiments: Experiments) -> None:
        self._experiments = experiments
        self.open = lru_cache(maxsize=32)(self._open)

    def _open(self, id: str) -> Opened:
        spec, seconds, threads = self._experiments.spec(id)
        plan = Plan(spec)
        return Opened(plan, Cutting(plan, seconds, threads))
