"""Stored experiments, opened for work or for reading."""

import threading

from cachetools import LRUCache, cached

from banditgrid.core.results.manifest import Manifest
from banditgrid.core.running.chunks import Chunk, Cutter, pulls
from banditgrid.core.running.plan import Plan
from banditgrid.store.chunks import Work
from banditgrid.store.experiments import Experiments

_KEPT_CELLS = 4_000_000
_MOST_PLANS = 200


class Workload:
    """A plan as work to hand out."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self._cutter = plan, Cutter(plan)

    def measured(self, chunk: Chunk) -> Work:
        return Work(chunk, pulls(self.plan, chunk), self._cutter.share(chunk))

    def split(self, work: Work, seconds: float, threads: int) -> list[Work]:
        """The last piece gets what is left of the amounts, so they add up even if the model of costs has changed."""
        *chunks, last = self._cutter.split(work.chunk, seconds, threads)
        pieces, pulls_left, share_left = [], work.pulls, work.share
        for piece in map(self.measured, chunks):
            pieces.append(piece._replace(share=min(piece.share, share_left)))
            pulls_left, share_left = pulls_left - piece.pulls, share_left - pieces[-1].share
        return [*pieces, Work(last, pulls_left, share_left)]


def _weight(manifest: Manifest) -> int:
    """An experiment's memory, counted in cells. Even the largest fits beside others."""
    return min(_KEPT_CELLS // _MOST_PLANS + manifest.grid.cells + len(manifest.steps) // 4, _KEPT_CELLS // 2)


class Plans:
    """Keeps the latest, since a large grid takes tenths of a second to expand."""

    def __init__(self, experiments: Experiments) -> None:
        self._experiments = experiments
        plans: LRUCache[object, Workload] = LRUCache(_KEPT_CELLS, lambda workload: _weight(workload.plan.manifest))
        self.open = cached(plans, condition=threading.Condition())(self._open)
        self.manifest = cached(LRUCache(_KEPT_CELLS, _weight), condition=threading.Condition())(experiments.manifest)

    def _open(self, id: str) -> Workload:
        return Workload(Plan(self._experiments.spec(id)))
