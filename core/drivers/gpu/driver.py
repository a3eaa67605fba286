"""Playing programs on a GPU, in tasks that fill the card and fit its memory."""

import threading
from typing import Any

import numpy as np

from banditgrid.core.drivers.driver import Driver, Job
from banditgrid.core.drivers.gpu import reducing
from banditgrid.core.drivers.gpu.card import Buffer, Card, Code
from banditgrid.core.drivers.gpu.playing import Launch, write_games
from banditgrid.core.kernel.layout import Layout
from banditgrid.core.kernel.program import Program
from banditgrid.core.lanes.compiler import cached
from banditgrid.core.lanes.target import LANES, NVIDIA, writing_for
from banditgrid.core.lanes.threads import WARP
from banditgrid.core.planning.variants import WIDEST
from banditgrid.core.results.sketch import Sketch
from banditgrid.core.results.tree import LEAF, power_of_two_below
from banditgrid.core.spec.domains import Floats, Ints

_TASKS_AT_ONCE = 3  # so that the card has work while the host prepares one task and concludes another
_LEAST_TASK_BYTES, _MOST_TASK_BYTES = 2**24, 2**32
_HOST_NUMBERS_PER_TASK = 2**22
_BYTES_PER_VALUE = 8 + 24 + 8  # with its share of a sketch's hash table, and of the entries collected from it
_REDUCING_THREADS = 256


def ptx_of(program: Program) -> bytes:
    with writing_for(NVIDIA):
        write_games(program)
    return cached(str(program.module), NVIDIA)


class GpuKernel:
    def __init__(self, gpu: "Gpu", program: Program) -> None:
        self._gpu, self._code = gpu, Code(gpu.card, ptx_of(program))
        self._bulk_bytes, self._tables_start = program.state.bytes["bulk"], program.state.numbers.tables_start

    def play(self, job: Job, values: Buffer, first: int) -> tuple[Floats, Floats]:
        """Each cell gets its own copy of the spec's numbers, so vast specs go a few cells at a time."""
        most = max(1, _HOST_NUMBERS_PER_TASK // len(job.numbers.shared))
        parts = [self._play(job, slice(at, at + most), values, first + at) for at in range(0, len(job.varying), most)]
        moments, totals = zip(*parts, strict=True)
        return np.concatenate(moments), np.concatenate(totals)

    def _play(self, job: Job, some: slice, values: Buffer, first: int) -> tuple[Floats, Floats]:
        card, layout, cells, runs = self._gpu.card, job.layout, len(job.varying[some]), len(job.runs)
        filled = np.tile(job.numbers.shared, (cells, 1))
        filled[:, job.numbers.places] = job.varying[some]
        blocks, block_bytes = -(-runs // job.width), job.width // LANES * self._bulk_bytes
        grid = min(cells * blocks, max(1, self._gpu.task_bytes // max(1, block_bytes)))
        numbers, points = card.upload(filled), card.upload(np.append(job.schedule.points, 0))
        bulk, moments = Buffer(card, grid, block_bytes // 8), Buffer(card, blocks, cells, 3, layout.moments)
        totals, stop = Buffer(card, cells, layout.total_count).zeroed(), Buffer(card, 1).zeroed()
        _, series, padded_runs = values.shape
        launch = Launch(
            numbers=numbers.address,
            bulk=bulk.address,
            points=points.address,
            moments=moments.address,
            values=values.address + 8 * first * series * padded_runs,
            totals=totals.address,
            stop=stop.address,
            seed=job.seed,
            first_run=job.runs.start,
            runs=runs,
            turns=job.schedule.turns,
            cells=cells,
            tables_start=self._tables_start,
            number_count=len(job.numbers.shared),
            bulk_bytes=self._bulk_bytes,
            moment_count=layout.moments,
            series=series,
            padded_runs=padded_runs,
            total_count=layout.total_count,
        )
        self._code.launch("games", grid, job.width, launch)
        card.wait(job.control, stop)
        job.control.counter()[0] += job.work[some].sum() * runs
        return self._gpu.merged(moments, job.width, runs), totals.read()


class Gpu(Driver[Buffer]):
    """Raises DeviceError."""

    target = NVIDIA

    def __init__(self) -> None:
        self.card = Card()
        self.name = self.card.name
        self._reducing = Code(self.card, cached(reducing.source(), NVIDIA))
        self._sharing = threading.Lock()
        self._shared: tuple[Floats, Buffer] | None = None
        self._fit_memory(_MOST_TASK_BYTES)

    def shrink(self) -> bool:
        self._fit_memory(self.task_bytes // 4)
        return self.task_bytes >= _LEAST_TASK_BYTES

    def _fit_memory(self, most: int) -> None:
        """A task takes `task_bytes` for its outputs, and at worst as much again for its runs' state."""
        self.card.keep(0)
        self.task_bytes = min(most, self.card.free_bytes() // (3 * _TASKS_AT_ONCE))
        self.card.keep(_TASKS_AT_ONCE * self.task_bytes)

    def place(self, table: Floats) -> Buffer:
        return self.card.upload(table)

    def share(self, records: Floats) -> Buffer:
        """The latest stays on the card. It holds on to its array, so no other can come to have that address."""
        with self._sharing:
            if self._shared is None or self._shared[0].ctypes.data != records.ctypes.data:
                self._shared = None  # to make room
                buffer = self.card.upload(records)
                buffer.read(0)  # waits for the upload, since other threads' launches would not
                self._shared = records, buffer
            return self._shared[1]

    def compile(self, program: Program) -> GpuKernel:
        return GpuKernel(self, program)

    def tasks_at_once(self, threads: int) -> int:
        return _TASKS_AT_ONCE

    def task_size(
        self, layout: Layout, cells: int, runs: int, width: int, numbers: int, threads: int
    ) -> tuple[int, int]:
        games = self.task_bytes // (_BYTES_PER_VALUE * layout.series + 24 * layout.moments // width + 1)
        length = power_of_two_below(min(games, 2 * runs), width)
        together = min(
            games // max(WIDEST, min(length, runs)), _HOST_NUMBERS_PER_TASK // (numbers + 3 * layout.moments)
        )
        return max(1, min(cells, together)), length

    def values(self, cells: int, series: int, runs: int) -> Buffer:
        """Kernels write whole blocks."""
        return Buffer(self.card, cells, series, -(-runs // WIDEST) * WIDEST).zeroed()

    def moments(self, values: Buffer, series: slice, runs: int, baselines: Ints) -> Floats:
        cells, all_series, padded_runs = values.shape
        count, leaves = series.stop - series.start, -(-runs // LEAF)
        moments, subtracted = Buffer(self.card, leaves, cells, 3, count), self.card.upload(baselines)
        areas = values.address + 8 * series.start * padded_runs, subtracted.address, moments.address
        self._launch(
            reducing.Leaves(*areas, leaves * cells * count, cells, count, runs, padded_runs, all_series * padded_runs)
        )
        return self.merged(moments, LEAF, runs)

    def merged(self, moments: Buffer, leaf_runs: int, runs: int) -> Floats:
        """[cell, order, series], from the moments of leaves of so many runs."""
        (leaves, cells, orders, series), reach = moments.shape, 1
        while reach < leaves:
            pairs = (leaves + reach - 1) // (2 * reach)
            self._launch(reducing.Merge(moments.address, pairs * cells * series, cells, series, reach, leaf_runs, runs))
            reach *= 2
        return moments.read(cells, orders, series)

    def sketch(self, values: Buffer, series: slice, runs: int, cells: Ints) -> Sketch:
        (_, all_series, padded_runs), count = values.shape, series.stop - series.start
        most, bits = len(cells) * count * runs, runs.bit_length()
        table_bits = (most * 3 // 2).bit_length()
        table, chosen = Buffer(self.card, 2**table_bits).zeroed(), self.card.upload(cells)
        entries, length = Buffer(self.card, most), Buffer(self.card, 1).zeroed()
        areas = values.address + 8 * series.start * padded_runs, chosen.address, table.address
        sizes = len(cells), count, runs, padded_runs, all_series * padded_runs
        self._launch(reducing.Count(*areas, len(cells) * count * -(-runs // WARP) * WARP, *sizes, bits, table_bits))
        self._launch(reducing.Collect(table.address, entries.address, length.address, table.size))
        found = np.sort(entries.read(int(length.read(kind=np.int64)[0]), kind=np.int64))
        return Sketch(np.array(count), found >> bits, found & (2**bits - 1))

    def fetch(self, values: Buffer, series: slice, runs: int, cells: Ints) -> Floats:
        return values.read()[cells, series, :runs]

    def _launch(self, arguments: Any) -> None:
        if blocks := -(-arguments.threads // _REDUCING_THREADS):
            self._reducing.launch(type(arguments).__name__, blocks, _REDUCING_THREADS, arguments)
