"""The statistics of some runs of some cells, which merge with those of the following runs."""

import io
import sys
from collections.abc import Iterable, Sequence
from typing import IO, NamedTuple

import numpy as np

from banditgrid.core.results import spill
from banditgrid.core.results.accumulators import KINDS, Accumulator
from banditgrid.core.results.tree import joins_at
from banditgrid.core.spec.domains import Ints


class Partial(NamedTuple):
    """Arrays go by the cell's place in its chunk."""

    first_run: int
    stop_run: int
    runs: Ints
    """How many of them each cell played: under `precision`, some have stopped."""
    accumulators: dict[str, Accumulator]

    @classmethod
    def joined(cls, cells: int, pieces: Sequence[tuple[Ints, "Partial"]]) -> "Partial":
        """Of so many cells, from pieces of the same runs, each at its rising places."""
        first, runs = pieces[0][1], np.zeros(cells, np.int64)
        if len(first.runs) == cells:
            return first
        for places, piece in pieces:
            runs[places] = piece.runs
        accumulators = {
            name: one.joined(cells, [(places, piece.accumulators[name]) for places, piece in pieces])
            for name, one in first.accumulators.items()
        }
        return first._replace(runs=runs, accumulators=accumulators)

    def followed_by(self, later: "Partial") -> "Partial":
        both = {name: one.followed_by(later.accumulators[name], later.runs) for name, one in self.accumulators.items()}
        return Partial(self.first_run, later.stop_run, self.runs + later.runs, both)

    def write(self, stream: IO[bytes]) -> None:
        """NumPy files end to end: the range of runs, `runs`, each accumulator's name and kind, and their arrays."""
        kinds = [(name, type(one).__name__) for name, one in self.accumulators.items()]
        arrays = (array for one in self.accumulators.values() for array in one)
        for array in [(self.first_run, self.stop_run), self.runs, kinds, *arrays]:
            spill.save(stream, np.asarray(array))

    @classmethod
    def read(cls, stream: IO[bytes]) -> "Partial":
        (first_run, stop_run), runs, kinds = (spill.load(stream) for _ in range(3))
        found = {name: KINDS[kind](*(spill.load(stream) for _ in KINDS[kind]._fields)) for name, kind in kinds.tolist()}
        return cls(int(first_run), int(stop_run), runs, found)

    def to_bytes(self) -> bytes:
        self.write(stream := io.BytesIO())
        return stream.getvalue()


def merged(partials: Iterable[Partial]) -> Partial:
    """Consecutive subtrees as one: in any order if they are a list, and otherwise in that of their runs."""
    stack: list[Partial] = []
    for part in sorted(partials, key=lambda part: part.first_run) if isinstance(partials, list) else partials:
        while stack and joins_at(part.first_run, part.stop_run, sys.maxsize) == stack[-1].first_run:
            part = stack.pop().followed_by(part)
        stack.append(part)
    whole = stack.pop()
    while stack:
        whole = stack.pop().followed_by(whole)
    return whole
