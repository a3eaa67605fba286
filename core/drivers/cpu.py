"""Playing programs on this machine's cores, in tasks that are small enough to share and to stay in the cache."""

import math
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from banditgrid.core.drivers.driver import Driver, Job
from banditgrid.core.drivers.native import drive, moments_of
from banditgrid.core.kernel.layout import Layout
from banditgrid.core.kernel.memory.block import FAULT
from banditgrid.core.kernel.memory.state import CACHE_LINE
from banditgrid.core.kernel.memory.tape import STRETCH
from banditgrid.core.kernel.program import Program
from banditgrid.core.kernel.recorder import ROOM
from banditgrid.core.lanes.compiler import compiled, host
from banditgrid.core.lanes.target import LANES
from banditgrid.core.results import spill
from banditgrid.core.results.sketch import Sketch
from banditgrid.core.results.tree import power_of_two_below
from banditgrid.core.spec.domains import Floats, Ints

_LARGEST_BATCH = 64  # cells that share a tape
_BATCH_CACHE_BYTES = 2**20
_BATCH_STACK_BYTES = 2**25
_VALUES_PER_TASK = 2**21
_NUMBERS_PER_TASK = 2**19
_TASKS_PER_THREAD = 8
_WINDOW = 2**14  # points


class CpuKernel:
    def __init__(self, program: Program) -> None:
        state, self._code = program.state, compiled(str(program.module))
        self.routines = tuple(map(self._code.address, ("seed", "start", "fill", "play", "finish")))
        self.state_bytes, self.tape_bytes = sum(state.bytes.values()), program.tape.bytes
        self.slots, self._room_at = state.slot_offsets(), state.numbers.place_of(ROOM)
        resting_at = cast(int, resting.array.offset) if (resting := program.recorder.resting) else -1
        self.sizes = state.numbers.tables_start, state.bytes["state"], resting_at, host().strip
        """The last of those that `drive` takes."""

    def play(self, job: Job, values: Floats, first: int, total_count: int = 0) -> tuple[Floats, Floats]:
        """Blocks are played one after another, or else all through one window of points, if that takes less memory."""
        cells, runs, points, layout = len(job.varying), len(job.runs), job.schedule.points, job.layout
        strips, state_bytes = -(-min(job.width, runs) // host().strip), self.state_bytes
        blocks, curves = -(-runs // job.width), len(layout.curves)
        stack_bytes = 24 * layout.moments * blocks.bit_length()
        windowed = len(points) > _WINDOW and blocks * strips * (state_bytes + self.tape_bytes) < stack_bytes
        most = min(
            _LARGEST_BATCH,
            _BATCH_CACHE_BYTES // (strips * state_bytes + job.numbers.shared.nbytes),
            _BATCH_STACK_BYTES // (1 + stack_bytes),
        )
        batch = cells if windowed else -(-cells // -(-cells // max(1, most)))
        room, kept = (_WINDOW, blocks) if windowed else (layout.sizes["step"], 1)
        numbers = np.tile(job.numbers.shared, (batch, 1))
        numbers[:, self._room_at] = room
        states, tapes = aligned(kept, batch, strips, state_bytes), aligned(kept, strips, self.tape_bytes)
        stacks = np.empty((batch, blocks.bit_length(), 3, room * curves))
        moments, totals = np.empty((cells, 3, room * curves)), np.zeros((cells, total_count or layout.total_count))
        sizes = (job.seed, job.runs.start, runs, job.schedule.turns, job.width, STRETCH)

        def play_window(window: slice, last_turn: int) -> None:
            first_turn = int(points[window.start - 1]) + 1 if window.start else 1
            drive(
                self.routines,
                (*sizes, *self.sizes),
                (first_turn, last_turn, window.start, window.start * curves),
                np.append(points[window.start : window.stop + 1], 0),
                job.numbers.places,
                job.varying,
                numbers,
                states,
                tapes,
                stacks,
                moments,
                cast(Floats, values.base)[first:],
                totals,
                job.work,
                job.control.flag,
                job.control.counter(),
            )

        if not windowed:
            play_window(slice(0, len(points)), job.schedule.turns)
            return moments, totals
        whole = spill.zeros((cells, 3, layout.sizes["step"], curves))
        for window in spill.slabs(len(points), _WINDOW):
            play_window(window, int(points[window.stop - 1]))
            whole[:, :, window] = moments.reshape(cells, 3, room, curves)[:, :, : window.stop - window.start]
            if job.control.flag[0] or totals[:, FAULT].any():
                break
        return whole.reshape(cells, 3, -1), totals


class Cpu(Driver[Floats]):
    name, target = "cpu", host()

    def compile(self, program: Program) -> CpuKernel:
        return CpuKernel(program)

    def task_size(
        self, layout: Layout, cells: int, runs: int, width: int, numbers: int, threads: int
    ) -> tuple[int, int]:
        numbers += 3 * layout.moments
        games = max(width, _VALUES_PER_TASK // max(1, layout.series // 2))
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


def aligned(*shape: int) -> NDArray[Any]:
    """Rows that start on a cache line and are an odd number of lines apart, so that they share no cache sets."""
    shape = (*shape[:-1], shape[-1] | CACHE_LINE)
    memory = np.zeros(math.prod(shape) + CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % CACHE_LINE :][: math.prod(shape)].reshape(shape)
