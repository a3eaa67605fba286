"""Chunks, and cutting them to a worker's size. No cut changes a bit, so the rules here are free to change."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from banditgrid.core.results.outcomes import STEP
from banditgrid.core.results.partial import Partial
from banditgrid.core.results.tree import power_of_two_below, subtrees
from banditgrid.core.running.plan import Plan
from banditgrid.core.spec.domains import Bools, Ints

FIRST_ROUND = 1024

_BATCH = 32  # cells that stay together, to share their random numbers, even if their runs must then be sliced
_MOST_BYTES = 2**25  # of a chunk's results
_MOST_BINS = 2**22  # of its sketches, for every four threads up to sixteen
_BINS_PER_SERIES = 2**13
_BYTES_PER_BIN = 16
_SLACK = 1.5
_LONGEST = 16  # times the usual seconds, for a slice with vast statistics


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

    @property
    def is_whole(self) -> bool:
        """Only then can its cells be parted: the stored parts of a range all have the same cells."""
        return self.first_run == 0 and self.stop_run == self.goal

    @property
    def is_conclusion(self) -> bool:
        """It has no runs: it is what is left to do for a range of cells once all its parts are stored."""
        return self.first_run == self.stop_run

    def subtrees(self) -> list["Chunk"]:
        """Its runs, in the pieces that can be played and stored as one."""
        ranges = subtrees(range(self.first_run, self.stop_run), self.goal)
        return [self._replace(first_run=runs.start, stop_run=runs.stop) for runs in ranges]


class Unfinished(NamedTuple):
    """A round of `precision` after which some cells need more runs."""

    chunk: Chunk
    partial: Partial
    wanting: Bools


def first_round(plan: Plan) -> Chunk:
    """All the work that an experiment is sure to need."""
    goal = min(plan.runs, FIRST_ROUND) if plan.spec.precision else plan.runs
    return Chunk(0, len(plan.order), 0, goal, goal)


def next_round(plan: Plan, unfinished: Unfinished) -> Chunk:
    """It doubles the runs of the cells that want more."""
    done = unfinished.chunk
    goal = min(2 * done.goal, plan.runs)
    return Chunk(done.first, done.stop, done.goal, goal, goal, np.packbits(unfinished.wanting).tobytes())


def pulls(plan: Plan, chunk: Chunk) -> int:
    steps = plan.tables["summary"].labels(chunk.cells(plan)[chunk.playing()])["step"]
    return int(np.asarray(steps).sum()) * (chunk.stop_run - chunk.first_run)


def work(plan: Plan, chunk: Chunk) -> float:
    """Seconds of playing on one reference core."""
    return float(plan.costs.per_run[chunk.cells(plan)[chunk.playing()]].sum()) * (chunk.stop_run - chunk.first_run)


class Cutter:
    """Splits any chunk of a plan, in a time that does not grow with the chunk."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        per_run, per_cell = plan.costs.per_run[plan.order], plan.costs.per_cell[plan.order]
        # The seconds of the cells before each place: for one run, and for the first round with its rows.
        self._run_seconds = np.append(0, per_run.cumsum())
        self._round_seconds = np.append(0, (per_cell + per_run * first_round(plan).goal).cumsum())
        self._width = int(plan.variants.widths.max())
        self._batch = 1 if plan.exact else _BATCH if plan.spec.compare else min(_BATCH, max(1, plan.cells // _BATCH))
        self._cell_bytes = plan.result_bytes / plan.cells
        points = plan.tables["curves"].rows_per_cell
        series = sum(points if one.scope == STEP else 1 for one in plan.study.outcomes if one.reducer == "sketch")
        self._cell_bins = max(1, series * min(plan.runs, _BINS_PER_SERIES))
        stop_together = plan.spec.precision and plan.spec.compare and not plan.exact
        self._groups = plan.study.groups[plan.order] if stop_together else None

    def share(self, chunk: Chunk) -> float:
        """Its part of the work of all runs of all cells."""
        return work(self._plan, chunk) / (float(self._run_seconds[-1]) * self._plan.runs)

    def split(self, chunk: Chunk, seconds: float, threads: int) -> list[Chunk]:
        """A first piece of about so many `seconds` of one reference core, for so many threads; and then the rest."""
        if chunk.is_whole and (stop := self._stop(chunk, seconds, threads)) < chunk.stop:
            return [*self._sliced(chunk._replace(stop=stop), seconds, threads), chunk._replace(first=stop)]
        return self._sliced(chunk, seconds, threads)

    def pieces(self, chunk: Chunk, seconds: float, threads: int = 1) -> Iterator[Chunk]:
        """All of a chunk in pieces of that size, in order."""
        uncut = [chunk]
        while uncut:
            piece, *rest = self.split(uncut.pop(), seconds, threads)
            uncut += reversed(rest)
            yield piece

    def _stop(self, chunk: Chunk, seconds: float, threads: int) -> int:
        """Where the first piece's cells end: by their time, by their time for one block, and by their memory."""
        first, rounds, runs = chunk.first, self._round_seconds, self._run_seconds
        total = float(rounds[chunk.stop] - rounds[first])
        by_time = chunk.stop
        if total > _SLACK * seconds:
            even = total / math.ceil(total / seconds - 1e-6)
            by_time = max(first + self._batch, int(rounds.searchsorted(rounds[first] + even * (1 - 1e-9))))
        by_block = int(runs.searchsorted(runs[first] + _SLACK * seconds / min(self._width, chunk.goal), "right")) - 1
        most_bins = _MOST_BINS * min(max(1, threads // 4), 4)
        by_memory = first + int(min(_MOST_BYTES / self._cell_bytes, most_bins / self._cell_bins))
        stop = max(first + 1, min(by_time, by_block, by_memory, chunk.stop))
        return stop if self._groups is None else int(self._groups.searchsorted(self._groups[stop - 1], "right"))

    def _sliced(self, chunk: Chunk, seconds: float, threads: int) -> list[Chunk]:
        # Each slice's statistics are stored and read again, so very many rows make for longer slices.
        stored = self._cell_bytes + _BYTES_PER_BIN * self._cell_bins
        longest, whole = _SLACK * seconds * min(max(1, stored / _MOST_BYTES), _LONGEST), work(self._plan, chunk)
        if whole <= longest:
            return [chunk]
        blocks = -(-threads // len(chunk.playing()))  # that give every thread one
        least = self._width << (blocks - 1).bit_length()
        size = power_of_two_below((chunk.stop_run - chunk.first_run) * longest / whole, least)
        # Ending on a multiple of its size keeps a slice to a few subtrees, and the next of that size to one.
        stop_run = (chunk.first_run // size + 1) * size
        if stop_run >= chunk.stop_run:
            return [chunk]
        return [chunk._replace(stop_run=stop_run), chunk._replace(first_run=stop_run)]
