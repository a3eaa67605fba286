"""Which agent and which values of the axes each cell has."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from banditgrid.core.spec.domains import Bools, Floats, Ints


@dataclass(eq=False)
class Sweep:
    """The combinations of some axes that are cells."""

    dimensions: list[list[str]]
    """The axes, with those that advance together in one list."""
    kept: Bools
    """By the place along each dimension."""


@dataclass(eq=False)
class CellLabels:
    """Cells are numbered by agent, then by the axes in the spec's order, with the last changing fastest."""

    agents: list[str]
    axes: dict[str, Floats]
    sweeps: list[Sweep]
    agent_sweeps: list[int]
    """Which of them each agent has."""

    @cached_property
    def starts(self) -> Ints:
        """Each agent's first cell, and then the number of cells."""
        counts = [np.count_nonzero(sweep.kept) for sweep in self.sweeps]
        return np.cumsum([0, *(counts[number] for number in self.agent_sweeps)])

    @property
    def cells(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def _indices(self) -> dict[str, Ints]:
        """For each axis, where each cell's value first appears on it, or -1."""
        firsts = {name: first_places(values) for name, values in self.axes.items()}
        indices: dict[str, Ints] = {name: np.full(self.cells, -1, np.int32) for name in self.axes}
        for number, (first, stop) in zip(self.agent_sweeps, pairwise(self.starts), strict=True):
            sweep = self.sweeps[number]
            for names, places in zip(sweep.dimensions, np.atleast_1d(sweep.kept).nonzero(), strict=False):
                for name in names:
                    indices[name][first:stop] = firsts[name][places]
        return indices

    def axes_of(self, agent: int) -> list[str]:
        dimensions = self.sweeps[self.agent_sweeps[agent]].dimensions
        return [name for name in self.axes if any(name in names for names in dimensions)]

    def agent_of(self, cells: Ints) -> Ints:
        return self.starts.searchsorted(cells, "right") - 1

    def cells_of(self, agent: int) -> Ints:
        return np.arange(self.starts[agent], self.starts[agent + 1])

    def column(self, axis: str, cells: Ints) -> Floats:
        """The cells' values on an axis, and NaN for those that lack it."""
        indices = self._indices[axis][cells]
        return np.where(indices < 0, np.nan, self.axes[axis][indices])

    def groups(self, axes: list[str], cells: Ints) -> Ints:
        """A number for each of `cells`, equal for those that have the same values on `axes`."""
        numbers = np.zeros(len(cells), np.int64)
        for name in axes:
            codes = numbers * (len(self.axes[name]) + 1) + self._indices[name][cells]
            numbers = np.unique(codes, return_inverse=True)[1]
        return numbers


def first_places(values: Floats | Ints) -> Ints:
    """For each value, where it first appears."""
    _, firsts, inverse = np.unique(values, return_index=True, return_inverse=True)
    return firsts[inverse]
