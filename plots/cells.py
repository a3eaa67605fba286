"""The cells of a plot: how they differ, how they are grouped and what they are called."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from banditgrid.core.results.manifest import Manifest
from banditgrid.core.spec.domains import Ints
from banditgrid.plots.text import number, rounded, shortened

AGENT = "agent"  # a result column, so no axis has this name


class Cells:
    """Some of an experiment's cells. Their dimensions are the agent and the axes.

    `swept` gives, by agent, the axes that a line runs along. They count as absent, so a line's cells look alike.
    """

    def __init__(self, manifest: Manifest, numbers: Ints, swept: Mapping[int, Sequence[str]] | None = None) -> None:
        self.manifest = manifest
        self.numbers = numbers
        self._swept = swept or {}
        self._levels: dict[str, tuple[NDArray[Any], Ints]] = {}

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: Any) -> "Cells":
        return Cells(self.manifest, self.numbers[index], self._swept)

    def column(self, dimension: str) -> NDArray[Any]:
        """Each cell's agent number or axis value, with NaN for an axis that it lacks."""
        grid = self.manifest.grid
        if dimension == AGENT:
            return grid.agent_of(self.numbers)
        values = grid.column(dimension, self.numbers)
        hiding = [agent for agent, axes in self._swept.items() if dimension in axes]
        return np.where(np.isin(self.column(AGENT), hiding), np.nan, values) if hiding else values

    def levels(self, dimension: str) -> tuple[NDArray[Any], Ints]:
        """A dimension's distinct values in order, NaN last, and which of them each cell has."""
        if dimension not in self._levels:
            self._levels[dimension] = np.unique(self.column(dimension), return_inverse=True)
        return self._levels[dimension]

    def values(self, axis: str) -> NDArray[np.float64]:
        values = self.levels(axis)[0]
        return np.asarray(values[~np.isnan(values)])

    @property
    def dimensions(self) -> list[str]:
        return [AGENT, *self.manifest.grid.axes]

    @cached_property
    def varying(self) -> list[str]:
        return [name for name in self.dimensions if len(self.values(name)) > 1]

    @property
    def varying_axes(self) -> list[str]:
        return [name for name in self.varying if name != AGENT]

    @property
    def common_axes(self) -> list[str]:
        """Those that every cell has."""
        return [name for name in self.manifest.grid.axes if not np.isnan(self.levels(name)[0]).any()]

    @property
    def agent_last(self) -> list[str]:
        """The varying dimensions, in the order that puts agents side by side."""
        common = self.common_axes
        return sorted(self.varying, key=lambda name: name not in common)

    @property
    def last_steps(self) -> Ints:
        key = self.manifest.tables["summary"].keys["step"]
        return np.asarray(np.asarray(key.labels["step"])[key.group_of(self.numbers), 0])

    def by_agent(self) -> Iterator[tuple[int, "Cells", slice]]:
        """Each agent's number, its cells, and where they are among these."""
        agents, starts = np.unique(self.column(AGENT), return_index=True)
        for agent, place in zip(agents.tolist(), map(slice, starts, [*starts[1:], None]), strict=True):
            yield agent, self[place], place

    def groups(self, dimensions: Iterable[str]) -> Ints:
        """Number the combinations of `dimensions` from 0, in order, and give each cell's."""
        codes = np.zeros(len(self), np.int64)
        for name in dimensions:
            values, level = self.levels(name)
            codes = np.unique(codes * len(values) + level, return_inverse=True)[1] if codes.any() else level
        return codes

    def beside(self, *dimensions: str) -> list[str]:
        """The dimensions that still vary once these are fixed. Axes that are zipped to them do not."""
        codes = self.groups(dimensions)
        first = firsts(codes)[codes]
        return [name for name in self.varying if (self.levels(name)[1] != self.levels(name)[1][first]).any()]

    def labels(self, dimensions: Sequence[str], index: Any = slice(None)) -> list[str]:
        """Such as `greedy, left = 0.4`, for the cells at `index`. An agent comes with the axes that only it has."""
        cells = self[index]
        if AGENT in dimensions:
            fixed = [
                name for name in self.manifest.grid.axes if len(self.values(name)) == 1 < len(self.levels(name)[0])
            ]
            dimensions = list(dict.fromkeys([*dimensions, *fixed]))
        columns = [(name, cells.column(name).tolist()) for name in dimensions]
        return [
            ", ".join(self._phrase(name, column[row]) for name, column in columns if not np.isnan(column[row]))
            for row in range(len(cells))
        ]

    def shared(self) -> str:
        """What all of these cells have in common."""
        return self.labels([name for name in self.dimensions if len(self.levels(name)[0]) == 1], [0])[0]

    def query(self, index: int, dimensions: Sequence[str]) -> dict[str, Any]:
        """The `agent` and `filters` that hold these dimensions at one cell's values."""
        cell = self[[index]]
        values = {name: cell.column(name)[0] for name in dimensions if name != AGENT}
        return {
            "agent": self.manifest.grid.agents[cell.column(AGENT)[0]],
            "filters": [f"{name}=={number(value)}" for name, value in values.items() if not np.isnan(value)],
        }

    def value_label(self, axis: str, value: float) -> str:
        gaps = np.abs(self.manifest.grid.axes[axis] - value)
        return rounded(value, gaps[gaps > 0].min(initial=np.inf))

    def _phrase(self, dimension: str, value: float) -> str:
        if dimension != AGENT:
            return f"{shortened(dimension)} = {self.value_label(dimension, value)}"
        name, own = shortened(self.manifest.grid.agents[int(value)]), self._swept.get(int(value))
        return f"{name} ({shortened(own[0])})" if own and any(own != axes for axes in self._swept.values()) else name


def firsts(codes: Ints) -> Ints:
    """Where each group's first member is."""
    return np.unique(codes, return_index=True)[1]


def spread(count: int, most: int) -> Ints:
    """At most `most` of `count` positions, evenly spaced, with both ends."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def among_few(codes: Ints, most: int) -> NDArray[np.bool_]:
    """Which members belong to `most` evenly spaced groups."""
    present = np.unique(codes)
    return np.isin(codes, present[spread(len(present), most)])


def is_geometric(values: NDArray[Any]) -> bool:
    """Whether sorted values are spaced more evenly on a logarithmic scale, and by a wide margin."""
    if len(values) < 3 or values[0] <= 0 or values[-1] / 8 < values[0]:
        return False
    even = np.linspace(0, 1, len(values))
    linear, log = (np.abs((at - at[0]) / (at[-1] - at[0]) - even).max() for at in (values, np.log(values)))
    return bool(log < linear and linear > 0.2)
