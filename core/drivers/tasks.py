"""Playing a study's runs on any driver: tasks of some cells and runs, and their outputs as accumulators."""

import threading
from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple, cast

import numpy as np

from banditgrid.core.drivers.control import Control
from banditgrid.core.drivers.cpu import CPU, CpuKernel
from banditgrid.core.drivers.device import Device
from banditgrid.core.drivers.driver import Built, Driver, Job
from banditgrid.core.drivers.tries import tried_pulls
from banditgrid.core.errors import SimulationError
from banditgrid.core.kernel.layout import Layout
from banditgrid.core.kernel.memory.block import FAULT, describe_fault
from banditgrid.core.kernel.memory.numbers import RECORDS, Filled
from banditgrid.core.kernel.program import Program, Schedule
from banditgrid.core.kernel.recorder import POINTS
from banditgrid.core.kernel.shape import Shape
from banditgrid.core.planning.setup import Setup
from banditgrid.core.planning.variants import Variant
from banditgrid.core.results import spill
from banditgrid.core.results.accumulators import Accumulator, EachRun, Moments, Sums
from banditgrid.core.results.outcomes import RUN
from banditgrid.core.results.partial import Partial, merged
from banditgrid.core.spec.domains import Floats, Ints

_building = threading.Lock()


class _Ready(NamedTuple):
    built: Built
    numbers: Filled


class Player:
    def __init__(
        self,
        setup: Setup,
        layout: Layout,
        shape: Callable[[Variant], Shape],
        write: Callable[[Program], None],
        schedule: Callable[[int], Schedule],
    ) -> None:
        self._setup, self._layout, self._shape, self._write, self._schedule = setup, layout, shape, write, schedule
        # Compared agents are played by turns, so an experiment holds on to all its kernels.
        self._kernels: dict[tuple[Driver[Any], Variant], _Ready] = {}

    def play(self, cells: Ints, runs: range, work: Floats, device: Device) -> list[tuple[Ints, Partial]]:
        driver, width = device.gpu or CPU, int(self._setup.variants.widths[cells].max())
        size = self._layout, len(cells), len(runs), width, self._setup.swept_numbers, device.threads
        together, length = driver.task_size(*size)
        batches = np.array_split(np.arange(len(cells)), -(-len(cells) // together))
        slices = [runs[first : first + length] for first in range(0, len(runs), length)]
        tasks = ((cells[batch], some) for batch in batches for some in slices)
        results = device.map(lambda task: self._task(driver, task[0], task[1], work, device.control), tasks)
        return [(batch, merged(islice(results, len(slices)))) for batch in batches]

    def watch(self, cell: int, run: int, turns: int, numbers: int) -> Floats:
        """The totals of one run's first turns, of which a watched variant writes so many `numbers`."""
        ready, job = self._watching(cell, run, turns)
        _, totals = cast(CpuKernel, ready.built.kernel).play(job, CPU.values(1, 0, 1), 0, FAULT + 1 + numbers)
        self._check(ready, np.array([cell]), totals)
        return np.asarray(totals[0])

    def try_again(self, cell: int, run: int, steps: Ints, numbers: int) -> Ints:
        """[step, try]: the arms that a run might have pulled at those steps."""
        ready, job = self._watching(cell, run, int(steps[-1]))
        return tried_pulls(cast(CpuKernel, ready.built.kernel), job, numbers, steps)

    def _watching(self, cell: int, run: int, turns: int) -> tuple[_Ready, Job]:
        cells = np.array([cell])
        [(variant, _)] = self._setup.variants.among(cells)
        ready = self._ready(CPU, variant._replace(watched=True), control := Control())
        job = self._job(CPU, ready, cells, range(run, run + 1), np.zeros(1), control)
        no_outcomes = Layout([], self._layout.sizes, False)
        return ready, job._replace(schedule=Schedule(turns, job.schedule.points[:0]), layout=no_outcomes)

    def _task(self, driver: Driver[Any], own: Ints, runs: range, work: Floats, control: Control) -> Partial:
        """A baseline that is not among the cells is played again, for its values in each run."""
        cells, baselines = self._setup.with_baselines(own)
        work = np.where(np.arange(len(cells)) < len(own), work[cells], 0)
        values, pieces, first = driver.values(len(cells), self._layout.series, len(runs)), [], 0
        groups = self._setup.variants.among(cells)
        for variant, places in groups:
            control.check()
            ready = self._ready(driver, variant, control)
            job = self._job(driver, ready, cells[places], runs, work[places], control)
            control.check()
            pieces.append(ready.built.kernel.play(job, values, first))
            for view in spill.in_order(pieces[-1][0][..., len(job.schedule.points) * len(self._layout.curves) :]):
                view[...] = 0  # past a shorter game's end
            control.check()
            self._check(ready, cells[places], pieces[-1][1])
            first += len(places)
        rows = np.concatenate([places for _, places in groups]).argsort()  # where each cell's outputs are
        shown = rows[: len(own)]
        moments, totals = (
            spill.scattered(len(cells), [places for _, places in groups], parts) for parts in zip(*pieces, strict=True)
        )

        def moments_of(series: slice, less: Ints | int) -> Moments:
            subtracted = np.arange(len(cells))  # a cell that is its own baseline takes no work
            subtracted[shown] = less
            return Moments(*driver.moments(values, series, len(runs), subtracted)[shown].transpose(1, 0, 2))

        layout = self._layout
        found: dict[str, Accumulator] = {}
        for outcome in layout.outcomes:
            key = outcome.source, outcome.scope
            if outcome in layout.curves:
                place = layout.curves.index(outcome)
                found[outcome.name] = Moments(*moments[: len(own), :, place :: len(layout.curves)].transpose(1, 0, 2))
            elif outcome.reducer in ("count", "sum"):
                found[outcome.name] = Sums(totals[: len(own), layout.totals[key]])
            elif outcome.reducer == "sketch":
                found[outcome.name] = driver.sketch(values, layout.values[key], len(runs), shown)
            elif outcome.reducer == "each":
                found[outcome.name] = EachRun(driver.fetch(values, layout.values[key], len(runs), shown))
            else:
                found[outcome.name] = moments_of(layout.values[key], -1)
        for outcome in layout.compared:
            found[outcome.difference] = moments_of(layout.values[outcome.source, RUN], rows[baselines])
        return Partial(runs.start, runs.stop, np.full(len(own), len(runs)), found)

    def _ready(self, driver: Driver[Any], variant: Variant, control: Control) -> _Ready:
        if (driver, variant) not in self._kernels:
            with _building:
                built = driver.built(self._shape(variant), self._write, control)
            variants, points = self._setup.variants, self._layout.sizes["step"]
            constants = variants.blanks.constants(variants.agents_like(variant.agent))
            filled = built.numbers.filled(lambda number: points if number == POINTS else constants(number))
            self._kernels[driver, variant] = _Ready(built, filled)
        return self._kernels[driver, variant]

    def _job(self, driver: Driver[Any], ready: _Ready, cells: Ints, runs: range, work: Floats, control: Control) -> Job:
        variants, seed, schedule = self._setup.variants, self._setup.spec.seed or 0, self._schedule(int(cells[0]))
        lookup, dataset = variants.blanks.lookup(cells), self._setup.dataset
        shared = [driver.share(dataset.records().view(np.float64))] if dataset else []
        varying, held = ready.numbers.varying(
            lambda number: np.full(len(cells), float(shared[0].address)) if number == RECORDS else lookup(number),
            len(cells),
            driver.place,
        )
        width = int(variants.widths[cells[0]])
        return Job(seed, runs, width, schedule, self._layout, ready.numbers, varying, held + shared, work, control)

    def _check(self, ready: _Ready, cells: Ints, totals: Floats) -> None:
        if (faults := totals[:, FAULT]).any():
            cause = describe_fault(faults[first := (faults != 0).argmax()], ready.built.faults)
            raise SimulationError(self._setup.variants.blanks.about(cells[first], cause))
