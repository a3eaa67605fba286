"""Doing a chunk's work, and concluding a range of cells from its parts."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from banditgrid.core.drivers.control import Control
from banditgrid.core.drivers.device import Device
from banditgrid.core.drivers.driver import Driver
from banditgrid.core.results.partial import Partial, merged
from banditgrid.core.results.statistics import is_precise
from banditgrid.core.results.tables import Rows, joined
from banditgrid.core.running.chunks import Chunk, Cutter, Unfinished, first_round, next_round
from banditgrid.core.running.plan import Plan
from banditgrid.core.running.tabulating import tabulate


class Finished(NamedTuple):
    tables: dict[str, Iterator[Rows]]


def play(plan: Plan, chunk: Chunk, threads: int, control: Control, gpu: Driver[Any] | None = None) -> Partial:
    """Its runs must be one subtree. Raises Stopped, SimulationError or DeviceError."""
    runs, playing, cells = range(chunk.first_run, chunk.stop_run), chunk.playing(), chunk.cells(plan)
    with Device(threads, control, gpu) as device:
        pieces = plan.study.play(cells[playing], runs, plan.costs.per_run, device)
    return Partial.joined(len(cells), [(playing[places], piece) for places, piece in pieces])


def conclude(plan: Plan, chunk: Chunk, partials: Iterable[Partial]) -> Finished | Unfinished:
    """`partials` hold runs 0 to `chunk.goal` of the chunk's cells: in a list, or else in order."""
    partial, cells = merged(partials), chunk.cells(plan)
    if plan.spec.precision and plan.precision_outcome and chunk.goal < plan.runs:
        wanting = (partial.runs == chunk.goal) & ~is_precise(
            plan.precision_outcome, partial, plan.recorded.of_cells(cells), plan.spec.precision.se
        )
        if wanting.any():
            return Unfinished(chunk, partial, np.isin(plan.baselines[cells], plan.baselines[cells[wanting]]))
    return Finished(tabulate(plan, cells, partial))


def run_whole(plan: Plan, threads: int = 1, seconds: float = 1.5, gpu: Driver[Any] | None = None) -> dict[str, Rows]:
    """Every table of an experiment, with no store."""
    cutter, control = Cutter(plan), Control()

    def played(chunks: Iterable[Chunk]) -> Iterator[Partial]:
        return (play(plan, part, threads, control, gpu) for chunk in chunks for part in chunk.subtrees())

    pieces: dict[str, list[Rows]] = {name: [] for name in plan.tables}
    for _, group in groupby(cutter.pieces(first_round(plan), seconds * threads, threads), lambda chunk: chunk.first):
        chunks = list(group)
        outcome = conclude(plan, chunks[0], played(chunks))
        while isinstance(outcome, Unfinished):
            chunk = next_round(plan, outcome)
            outcome = conclude(
                plan, chunk, [outcome.partial, *played(cutter.pieces(chunk, seconds * threads, threads))]
            )
        for name, rows in outcome.tables.items():
            pieces[name] += rows
    return {name: joined(rows) for name, rows in pieces.items()}
