"""A worker's measure of its own speed."""

import statistics
from collections import deque

from banditgrid.core.lanes.compiler import host
from banditgrid.core.lanes.target import LANES
from banditgrid.core.running.chunks import Chunk, pulls, work
from banditgrid.core.running.plan import Plan
from banditgrid.store.workers import WorkerInfo

_SHORTEST_SECONDS = 0.025  # of a chunk whose time says anything about speed
_GPU_POWER = 70.0  # an H100's, which stands for any card's until that is measured


def first_guess() -> float:
    """A core's speed until it is measured. One with vectors half as wide as the reference's is about half as quick."""
    return host().strip / LANES


class Speedometer:
    """Keeps a worker's description of its own speed up to date."""

    def __init__(self, worker: WorkerInfo) -> None:
        self._worker = worker
        self._rates: deque[float] = deque(maxlen=9)
        self._cpu_powers: deque[float] = deque(maxlen=9)
        self._gpu_powers: deque[float] = deque(maxlen=9)

    def record(self, plan: Plan, chunk: Chunk, seconds: float, on_gpu: bool) -> None:
        worker, modelled = self._worker, work(plan, chunk)
        worker.chunks_done += 1
        self._rates.append(pulls(plan, chunk) / seconds)
        worker.pulls_per_second = statistics.median(self._rates)
        if plan.costs.guessed:
            return
        if on_gpu:
            if modelled >= _SHORTEST_SECONDS * worker.power:
                self._gpu_powers.append(modelled / seconds)
        elif modelled / worker.threads >= max(_SHORTEST_SECONDS, 0.9 * plan.costs.longest):  # or some threads idled
            self._cpu_powers.append(modelled / seconds)
        worker.speed = _typical(self._cpu_powers, worker.speed * worker.threads) / worker.threads
        self.use(worker.device)

    def use(self, device: str) -> None:
        worker = self._worker
        power = worker.speed * worker.threads if device == "cpu" else _typical(self._gpu_powers, _GPU_POWER)
        worker.device, worker.power = device, power


def _typical(powers: deque[float], guess: float) -> float:
    """Three are enough for the median to pass over a chunk that had to compile."""
    return statistics.median(powers) if len(powers) >= 3 else guess
