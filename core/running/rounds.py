"""Doing a chunk's work, and concluding a range of cells from its parts."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial as bind
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from banditgrid.core.drivers.control import Control
from banditgrid.core.results.partial import Partial, merged
from banditgrid.core.results.statistics import is_precise, tabulate
from banditgrid.core.results.tables import METRICS, Rows
from banditgrid.core.running.chunks import Chunk, Cutting, Unfinished
from banditgrid.core.running.plan import Plan

_TASKS_AHEAD = 2


class Finished(NamedTuple):
    tables: dict[str, Rows]


def play(plan: Plan, chunk: Chunk, threads: int, control: Control) -> Partial:
    """Raises Stopped or SimulationError."""
    # A process that only plans, reads and serves is spared numba.
    from banditgrid.core.drivers.tasks import simulate
    from banditgrid.core.studies.exact.solving import solve

    runs, playing, cells = range(chunk.first_run, chunk.stop_run), chunk.playing(), chunk.cells(plan)
    sizes = len(plan.steps) * len(METRICS), len(METRICS) * bool(plan.spec.compare), plan.tables["arms"].rows_per_cell
    found = Partial.empty(runs, len(cells), *sizes)
    with ThreadPoolExecutor(threads, "banditgrid-kernel") as pool:
        spread = bind(_in_order, pool, _TASKS_AHEAD * threads) if threads > 1 else map
        try:
            if plan.exact:
                return solve(plan, cells, threads, spread, control)
            pieces = simulate(plan, cells[playing], runs, threads, spread, control)
            return found.fill((playing[places], piece) for places, piece in pieces)
        except BaseException:
            control.stop()  # the other threads' tasks
            raise


def _in_order(
    pool: ThreadPoolExecutor, ahead: int, action: Callable[[Any], Any], tasks: Iterable[Any]
) -> Iterator[Any]:
    """`pool.map`, without piling up results."""
    started: deque[Future[Any]] = deque()
    for task in tasks:
        started.append(pool.submit(action, task))
        if len(started) == ahead:
            yield started.popleft().result()
    while started:
        yield started.popleft().result()


def conclude(plan: Plan, chunk: Chunk, partials: Iterable[Partial]) -> Finished | Unfinished:
    """`partials` hold runs 0 to `chunk.goal` of the chunk's cells: in a list, or else in order."""
    partial, cells = merged(partials), chunk.cells(plan)
    if plan.spec.precision and chunk.goal < plan.runs:
        wanting = (partial.runs == chunk.goal) & ~is_precise(plan, plan.spec.precision, partial)
        if wanting.any():
            return Unfinished(chunk, partial, np.isin(plan.baselines[cells], plan.baselines[cells[wanting]]))
    return Finished(tabulate(plan, cells, partial))


def run_whole(plan: Plan, threads: int = 1, seconds: float = 1.5) -> dict[str, Rows]:
    """Every table of an experiment, with no store."""
    cutting, control = Cutting(plan, seconds, threads), Control()
    pieces = []
    for _, group in groupby(map(cutting.chunk, range(cutting.count)), lambda chunk: chunk.first):
        chunks = list(group)
        outcome = conclude(plan, chunks[0], (play(plan, chunk, threads, control) for chunk in chunks))
        while isinstance(outcome, Unfinished):
            chunks = cutting.extend(outcome)
            parts = [outcome.partial, *(play(plan, chunk, threads, control) for chunk in chunks)]
            outcome = conclude(plan, chunks[0], parts)
        pieces.append(outcome.tables)
    return {name: _joined([piece[name] for piece in pieces]) for name in plan.tables}


def _joined(pieces: list[Rows]) -> Rows:
    rows = (
        pieces[0] if len(pieces) == 1 else {name: np.concatenate([one[name] for one in pieces]) for name in pieces[0]}
    )
    if (np.diff(rows["row"]) > 0).all():
        return rows
    order = rows["row"].argsort()
    return {name: column[order] for name, column in rows.items()}
