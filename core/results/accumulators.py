"""What is kept of an outcome over some runs of some cells. Each kind merges with that of the following runs."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from banditgrid.core.results import spill
from banditgrid.core.results.sketch import Sketch
from banditgrid.core.results.tree import merged_sums
from banditgrid.core.spec.domains import Floats, Ints


class Accumulator(Protocol):
    """A named tuple of arrays. An outcome has a series for each step or arm of its scope."""

    @classmethod
    def joined(cls, cells: int, pieces: Sequence[tuple[Ints, Self]]) -> Self:
        """Of so many cells, from pieces of the same runs, each at its rising places."""

    def followed_by(self, later: Self, runs: Ints) -> Self:
        """`runs` are those of `later`, by cell."""

    def __iter__(self) -> Any: ...


class Moments(NamedTuple):
    """Each is [cell, series]. The shift is the first run's value, so that a large mean cancels nothing."""

    shift: Floats
    total: Floats
    """Of the deviations from the shift."""
    squares: Floats

    @classmethod
    def joined(cls, cells: int, pieces: Sequence[tuple[Ints, "Moments"]]) -> "Moments":
        return cls(*_scattered(cells, pieces))

    def followed_by(self, later: "Moments", runs: Ints) -> "Moments":
        @np.errstate(all="ignore")  # an overflow is reported when the tables are made
        def merge(shift: Floats, their_shift: Floats, *sums: Floats) -> Any:
            return merged_sums(their_shift - shift, *sums)

        sums = spill.by_slabs(merge, self.shift, later.shift, *self[1:], *later[1:], runs[:, None])
        return Moments(self.shift, *sums)


class Sums(NamedTuple):
    """Of whole numbers, which add up exactly in any order."""

    total: Floats

    @classmethod
    def joined(cls, cells: int, pieces: Sequence[tuple[Ints, "Sums"]]) -> "Sums":
        return cls(*_scattered(cells, pieces))

    def followed_by(self, later: "Sums", runs: Ints) -> "Sums":
        return Sums(*spill.by_slabs(lambda own, theirs: [own + theirs], self.total, later.total))


class EachRun(NamedTuple):
    """The values themselves, [cell, series, run]. They are 0 past the runs that a cell has played."""

    values: Floats

    @classmethod
    def joined(cls, cells: int, pieces: Sequence[tuple[Ints, "EachRun"]]) -> "EachRun":
        return cls(*_scattered(cells, pieces))

    def followed_by(self, later: "EachRun", runs: Ints) -> "EachRun":
        return EachRun(np.concatenate([self.values, later.values], axis=2))


KINDS: dict[str, Any] = {kind.__name__: kind for kind in (Moments, Sums, EachRun, Sketch)}
"""By the name under which they are stored."""


def _scattered(cells: int, pieces: Sequence[tuple[Ints, Sequence[Floats]]]) -> Iterator[Floats]:
    places, accumulators = zip(*pieces, strict=True)
    return (spill.scattered(cells, places, arrays) for arrays in zip(*accumulators, strict=True))
