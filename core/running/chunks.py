"""Cutting an experiment into chunks. The same plan and settings give the same chunks on every machine."""

from typing import NamedTuple

import numpy as np

from banditgrid.core.results.partial import Partial
from banditgrid.core.results.tree import power_of_two_below
from banditgrid.core.running.plan import Plan
from banditgrid.core.spec.domains import Bools, Ints

FIRST_ROUND = 1024

_BATCH = 32  # cells that stay together, to share their random numbers, even if their runs must then be sliced
_MOST_ROWS = 2**18
_BINS_PER_ROW = 16
_MOST_BINS = 2**13
_SLACK = 1.5


class Chunk(NamedTuple):
    """Some runs of the cells `plan.order[first:stop]`, which are to have `goal` runs when this round ends."""

    first: int
    stop: int
    first_run: int
    stop_run: int
    goal: int
    active: bytes = b""
    """A bit for each cell that still plays; empty if all do."""

    def cells(self, plan: Plan) -> Ints:
        return plan.order[self.first : self.stop]

    def playing(self) -> Ints:
        """The places of the cells that play."""
        if not self.active:
            return np.arange(self.stop - self.first)
        return np.flatnonzero(np.unpackbits(np.frombuffer(self.active, np.uint8)))


class Unfinished(NamedTuple):
    """A round of `precision` after which some cells need more runs."""

    chunk: Chunk
    partial: Partial
    wanting: Bools


def pulls(plan: Plan, chunk: Chunk) -> int:
    return len(chunk.playing()) * (chunk.stop_run - chunk.first_run) * plan.spec.steps


def work(plan: Plan, chunk: Chunk) -> float:
    """Seconds on one reference core."""
    return float(plan.costs.per_run[chunk.cells(plan)[chunk.playing()]].sum()) * (chunk.stop_run - chunk.first_run)


class Cutting:
    """Ranges of cells, each played whole or in slices of runs that are subtrees of the tree that runs merge along."""

    def __init__(self, plan: Plan, seconds: float = 1.5, threads: int = 1) -> None:
        self._plan, self._budget = plan, seconds * threads
        self._goal = min(plan.runs, FIRST_ROUND) if plan.spec.precision else plan.runs
        self._least = int(plan.variants.widths.max()) * (1 << (threads - 1).bit_length())
        per_run, per_cell = plan.costs.per_run[plan.order], plan.costs.per_cell[plan.order]

        batch = 1 if plan.exact else _BATCH if plan.spec.compare else min(_BATCH, max(1, plan.cells // _BATCH))
        rows = len(plan.steps) + plan.tables["arms"].rows_per_cell / 8 + min(plan.runs, _MOST_BINS) / _BINS_PER_ROW
        # The part of a chunk that each cell takes up: by its time, by its time for one slice, and by its memory.
        parts = np.minimum((per_cell + per_run * self._goal) / self._budget, 1 / batch)
        parts = np.maximum(parts, np.maximum(per_run * min(self._least, self._goal) / self._budget, rows / _MOST_ROWS))
        parts = np.minimum(parts, 1)
        reached = parts.cumsum()
        numbers = np.floor((reached - parts / 2) * (np.ceil(reached[-1] - 1e-6) / reached[-1]))
        cuts = np.flatnonzero(np.diff(numbers)) + 1
        if plan.spec.precision and plan.spec.compare and not plan.exact:  # compared cells stop together
            groups = plan.study.groups[plan.order]
            cuts = np.setdiff1d(groups.searchsorted(groups[cuts]), [0])
        self._bounds = np.concatenate([[0], cuts, [plan.cells]]).astype(np.int64)
        self._slices = [
            self._slice(cost, self._goal)
            for cost in np.diff(per_run.cumsum()[self._bounds[1:] - 1], prepend=0).tolist()
        ]
        self._firsts = np.cumsum([0, *(-(-self._goal // size) for size in self._slices)])
        self.count = int(self._firsts[-1])

    def _slice(self, seconds_per_run: float, runs: int) -> int:
        # Each slice's rows are stored until the last is done, so very many rows make for longer slices.
        longest = _SLACK * self._budget * min(max(1, len(self._plan.steps) / _MOST_ROWS), 2)
        if seconds_per_run * runs <= longest:
            return runs
        return min(runs, power_of_two_below(longest / seconds_per_run, self._least))

    def chunk(self, index: int) -> Chunk:
        number = int(self._firsts.searchsorted(index, "right")) - 1
        first_run = (index - int(self._firsts[number])) * self._slices[number]
        first, stop = self._bounds[number : number + 2].tolist()
        return Chunk(first, stop, first_run, min(first_run + self._slices[number], self._goal), self._goal)

    def extend(self, unfinished: Unfinished) -> list[Chunk]:
        """The next round, which doubles the runs of the cells that want more."""
        done, plan = unfinished.chunk, self._plan
        goal, active = min(2 * done.goal, plan.runs), np.packbits(unfinished.wanting).tobytes()
        size = self._slice(sum(plan.costs.per_run[done.cells(plan)[unfinished.wanting]].tolist()), goal - done.goal)
        return [
            Chunk(done.first, done.stop, run, min(run + size, goal), goal, active)
            for run in range(done.goal, goal, size)
        ]
