"""From modelled work and measured speed: how large to cut chunks, and how long an experiment will take."""

import threading
from collections.abc import Sequence

from cachetools import FIFOCache

from banditgrid.core.running.devices import gains_from_gpu
from banditgrid.core.running.plan import Plan
from banditgrid.store.workers import WorkerInfo

_SHORTEST_SECONDS = 0.05  # below this, a chunk's messages and transactions are no longer small beside it
_OVERHEAD_SECONDS = 0.12
_STORING_A_CELL, _STORING_A_ROW = 5e-6, 3.5e-7  # the database's part, which more workers do not shorten
_KNOWN_KERNELS = 1_000


def chunk_work(
    plan: Plan, pending: float, takers: Sequence[WorkerInfo], workers: Sequence[WorkerInfo], most: float
) -> float:
    """The modelled seconds of a chunk that any of `takers` plays in `most` seconds, or sooner toward the end.

    A chunk takes no longer than all `workers` need for the `pending` share of the work, so none finishes alone.
    """
    work, powers = plan.work, _powers(plan, workers)
    weakest = min(takers, key=lambda worker: powers[worker.name])
    shortest = max(_SHORTEST_SECONDS, plan.costs.longest / weakest.speed)
    return min(most, max(shortest, pending * work / sum(powers.values()))) * powers[weakest.name]


class Compiling:
    """Takes the workers to have the kernels of the latest experiments that were submitted here, and no others."""

    def __init__(self) -> None:
        self._known: FIFOCache[int, None] = FIFOCache(_KNOWN_KERNELS)
        self._lock = threading.Lock()

    def expect(self, plan: Plan) -> None:
        kernels = dict.fromkeys(map(hash, plan.study.kernels()))
        with self._lock:
            self._known.update(kernels)

    def seconds(self, plan: Plan) -> float:
        return sum(seconds for kernel, seconds in plan.study.kernels().items() if hash(kernel) not in self._known)


def seconds(plan: Plan, workers: Sequence[WorkerInfo], compiling: float) -> float:
    """Every worker compiles for itself, on one core."""
    shared = plan.work / (sum(_powers(plan, workers).values()) or 1.0)
    alone = plan.costs.longest / max((worker.speed for worker in workers), default=1.0)
    rows = plan.tables["curves"].rows_per_cell
    return _OVERHEAD_SECONDS + compiling + max(shared, alone) + plan.cells * (_STORING_A_CELL + _STORING_A_ROW * rows)


def _powers(plan: Plan, workers: Sequence[WorkerInfo]) -> dict[str, float]:
    """How many reference cores each is worth for this plan. A GPU counts if a second of its work has enough runs."""
    runs_a_second = plan.cells * plan.runs / plan.work
    return {
        worker.name: worker.power
        if worker.device != "cpu" and gains_from_gpu(plan, runs_a_second * min(worker.power, plan.work), worker.threads)
        else worker.threads * worker.speed
        for worker in workers
    }
