"""Stored experiments, opened for work or for reading."""

import gc
import threading

from cachetools import LRUCache, cached

from banditgrid.core.results.manifest import Manifest
from banditgrid.core.running.chunks import Chunk, Cutter, pulls
from banditgrid.core.running.plan import Plan
from banditgrid.store.chunks import Work
from banditgrid.store.database import Database
from banditgrid.store.datasets import DatasetStore
from banditgrid.store.experiments import Experiments
from banditgrid.worker.datasets import DatasetCache

_KEPT_CELLS = 4_000_000
_MOST_PLANS = 200
_CELLS_PER_KERNEL = 2_000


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


def _weight(manifest: Manifest, spec_bytes: int = 0) -> int:
    """An experiment's memory, counted in cells. Even the largest fits beside another."""
    cells = manifest.grid.cells + len(manifest.steps) // 4 + spec_bytes + _CELLS_PER_KERNEL * len(manifest.grid.agents)
    return min(_KEPT_CELLS // _MOST_PLANS + cells, _KEPT_CELLS // 2)


class Plans:
    """Keeps the latest, since a large grid takes tenths of a second to expand."""

    def __init__(self, database: Database) -> None:
        self._experiments = experiments = Experiments(database)
        self.datasets = DatasetCache(DatasetStore(database))
        self._changed = threading.Condition()
        self._plans: LRUCache[str, tuple[Workload, int]] = LRUCache(_KEPT_CELLS, lambda weighed: weighed[1])
        self._manifests: LRUCache[str, Manifest] = LRUCache(_KEPT_CELLS, _weight)
        self._weighed = cached(self._plans, key=str, condition=self._changed)(self._read)
        self.manifest = cached(self._manifests, key=str, condition=self._changed)(experiments.manifest)

    def open(self, id: str) -> Workload:
        return self._weighed(id)[0]

    def forget(self, id: str) -> None:
        with self._changed:
            weight = self._plans.pop(id, (None, 0))[1]
            self._manifests.pop(id, None)
        if weight > _KEPT_CELLS // 20:
            gc.collect()  # its parts refer to each other, and a full collection is rare

    def _read(self, id: str) -> tuple[Workload, int]:
        spec, spec_bytes = self._experiments.spec(id)
        plan = Plan(spec, datasets=self.datasets)
        if (left_out := self._experiments.left_out(id)) is not None:
            plan = plan.leaving_out(left_out)
        return Workload(plan), _weight(plan.manifest, spec_bytes)
