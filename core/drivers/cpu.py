"""Playing programs on this machine's cores, in tasks that are small enough to share and to stay in the cache."""

import math
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from banditgrid.core.drivers.driver import Driver, Job
from banditgrid.core.drivers.native import drive, moments_of
from banditgrid.core.kernel.layout import Layout
from banditgrid.core.kernel.memory.state import CACHE_LINE
from banditgrid.core.kernel.memory.tape import STRETCH
from banditgrid.core.kernel.program import Program
from banditgrid.core.lanes.compiler import compiled, host
from banditgrid.core.lanes.target import LANES
from banditgrid.core.results.sketch import Sketch
from banditgrid.core.results.tree import power_of_two_below
from banditgrid.core.spec.domains import Floats, Ints

_LARGEST_BATCH = 64  # cells that share a tape
_BATCH_CACHE_BYTES = 2**20
_BATCH_STACK_BYTES = 2**25
_VALUES_PER_TASK = 2**20
_NUMBERS_PER_TASK = 2**19
_TASKS_PER_THREAD = 8


class CpuKernel:
    def __init__(self, program: Program) -> None:
        state, self._code = program.state, compiled(str(program.module))
        self._routines = tuple(map(self._code.address, ("seed", "start", "fill", "play", "finish")))
        self._layout, self._bytes, self._tape_bytes = program.layout, state.bytes, program.tape.bytes
        self._shared, self._places = state.numbers.shared(), state.numbers.places()
        self._tables_start, resting = state.numbers.tables_start, program.recorder.resting
        self._resting_at = cast(int, resting.array.offset) if resting else -1

    def play(self, job: Job, values: Floats, first: int, total_count: int = 0) -> tuple[Floats, Floats]:
        cells, runs, size = len(job.varying), len(job.runs), self._layout.moments
        strips, state_bytes = -(-min(job.width, runs) // host().strip), sum(self._bytes.values())
        depth = (-(-runs // job.width)).bit_length()
        most = min(
            _LARGEST_BATCH,
            _BATCH_CACHE_BYTES // (strips * state_bytes + self._shared.nbytes),
            _BATCH_STACK_BYTES // (1 + 24 * size * depth),
        )
        batch = -(-cells // -(-cells // max(1, most)))
        moments, totals = np.empty((cells, 3, size)), np.zeros((cells, total_count or self._layout.total_count))
        sizes = (job.seed, job.runs.start, runs, job.schedule.turns, job.width, STRETCH)
        drive(
            self._routines,
            (*sizes, self._tables_start, self._bytes["state"], self._resting_at, host().strip),
            np.append(job.schedule.points, 0),
            self._places,
            job.varying,
            np.tile(self._shared, (batch, 1)),
            _aligned(batch, strips, state_bytes),
            _aligned(strips, self._tape_bytes),
            np.empty((batch, depth, 3, size)),
            moments,
            cast(Floats, values.base)[first:],
            totals,
            job.work,
            job.control.flag,
            job.control.counter(),
        )
        return moments, totals


class Cpu(Driver[Floats]):
    name, target = "cpu", host()

    def compile(self, program: Program) -> CpuKernel:
        return CpuKernel(program)

    def task_size(
        self, layout: Layout, cells: int, runs: int, width: int, numbers: int, threads: int
    ) -> tuple[int, int]:
        numbers += 3 * layout.moments
        games = max(width, _VALUES_PER_TASK // max(1, layout.series // 4))
        fewest = min(_LARGEST_BATCH, games // width)
        together = min(cells, max(fewest, min(games // runs, _NUMBERS_PER_TASK // numbers)))
        length = power_of_two_below(games // together, width)
        wanted = threads * (_TASKS_PER_THREAD if numbers < _NUMBERS_PER_TASK else 1)  # each task has its own moments
        while threads > 1 and -(-cells // together) * -(-runs // length) < wanted:
            if length > width and together <= _LARGEST_BATCH:
                length //= 2
            elif together > 1:
                together //= 2
            else:
                break
        return together, length

    def values(self, cells: int, series: int, runs: int) -> Floats:
        """Kernels write whole strips, past the end of this view."""
        return np.zeros((cells, series, -(-runs // LANES) * LANES))[..., :runs]

    def moments(self, values: Floats, series: slice, runs: int, baselines: Ints) -> Floats:
        return moments_of(values[:, series], baselines)

    def sketch(self, values: Floats, series: slice, runs: int, cells: Ints) -> Sketch:
        return Sketch.of(values[slice(None) if np.array_equal(cells, range(len(values))) else cells, series])

    def fetch(self, values: Floats, series: slice, runs: int, cells: Ints) -> Floats:
        return values[cells, series]


CPU = Cpu()


def _aligned(*shape: int) -> NDArray[Any]:
    """Rows that start on a cache line and are an odd number of lines apart, so that they share no cache sets."""
    shape = (*shape[:-1], shape[-1] | CACHE_LINE)
    memory = np.zeros(math.prod(shape) + CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % CACHE_LINE :][: math.prod(shape)].reshape(shape)
