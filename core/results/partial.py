"""The statistics of some runs of some cells, which merge with those of the following runs."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

import numpy as np

from banditgrid.core.results.sketch import Sketch
from banditgrid.core.spec.domains import Floats, Ints


@dataclass(eq=False)
class Partial:
    """Arrays go by the cell's place in its chunk. Moments are described in `native.moments`."""

    first_run: int
    stop_run: int
    runs: Ints
    """How many of them each cell played: under `precision`, some have stopped."""
    moments: Floats
    """[cell, 3, point x metric], with the sum of rewards in place of their average."""
    differences: Floats
    """[cell, 3, metric] from the baseline, at the last step."""
    pulls: Floats
    """[cell, arm]"""
    identified: Floats
    keys: Ints
    counts: Ints

    @classmethod
    def empty(cls, runs: range, cells: int, values: int, compared: int, arms: int) -> "Partial":
        shapes = (cells, 3, values), (cells, 3, compared), (cells, arms), cells
        nothing = np.zeros(0, np.int64)
        return cls(runs.start, runs.stop, np.zeros(cells, np.int64), *map(np.zeros, shapes), nothing, nothing)  # type: ignore[call-arg,arg-type]

    @property
    def sketch(self) -> Sketch:
        return Sketch(self.keys, self.counts)

    def to_bytes(self) -> bytes:
        stream = io.BytesIO()
        for field in fields(self):
            np.save(stream, getattr(self, field.name), allow_pickle=False)
        return stream.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Partial":
        stream = io.BytesIO(data)
        first_run, stop_run, *arrays = (np.load(stream, allow_pickle=False) for _ in fields(cls))
        return cls(int(first_run), int(stop_run), *arrays)

    def absorb(self, following: "Partial") -> None:
        from banditgrid.core.results.moments import merge_cells  # a process that only plans is spared numba

        merge_cells(self.moments, following.moments, following.runs)
        merge_cells(self.differences, following.differences, following.runs)
        self.stop_run = following.stop_run
        self.runs += following.runs
        self.pulls += following.pulls
        self.identified += following.identified
        self.keys, self.counts = Sketch.merged([self.sketch, following.sketch])

    def fill(self, pieces: Iterable[tuple[Ints, "Partial"]]) -> "Partial":
        """This one, with the same runs of its cells taken from pieces, each at its rising places."""
        sketches = []
        for places, piece in pieces:
            if len(places) == len(self.runs):
                return piece
            for name in ("runs", "moments", "differences", "pulls", "identified"):
                getattr(self, name)[places] = getattr(piece, name)
            sketches.append(piece.sketch.moved(places))
        self.keys, self.counts = (np.concatenate(part) for part in zip(*sketches, strict=True))
        return self


def merged(partials: Iterable[Partial]) -> Partial:
    """Consecutive parts, merged along the tree of `native.moments`: each is a whole subtree, but for the last."""
    stack: list[Partial] = []
    for partial in sorted(partials, key=lambda part: part.first_run) if isinstance(partials, Sequence) else partials:
        stack.append(partial)
        while len(stack) > 1 and _length(stack[-2]) == _length(stack[-1]):
            stack[-2].absorb(stack.pop())
    while len(stack) > 1:
        stack[-2].absorb(stack.pop())
    return stack[0]


def _length(partial: Partial) -> int:
    return partial.stop_run - partial.first_run
