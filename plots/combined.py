"""Several experiments read as one, whose agents are those of all of them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from banditgrid.core.errors import QueryError
from banditgrid.core.planning.cells import CellLabels
from banditgrid.core.results.intervals import RunRange
from banditgrid.core.results.manifest import Manifest
from banditgrid.core.results.tables import ColumnValues, Key, Table
from banditgrid.core.spec.domains import Floats, Ints
from banditgrid.plots.text import shortened
from banditgrid.store.reading.results import Results

MOST_EXPERIMENTS = 12
TABLES = ("summary", "curves")


@dataclass(eq=False)
class _Grid(CellLabels):
    parts: list[CellLabels]

    def split(self, cells: Ints) -> Iterator[tuple[int, Ints, Ints]]:
        """Each part that has some of `cells`, where those are among them, and its own numbers for them."""
        first = 0
        for part, grid in enumerate(self.parts):
            if len(places := np.flatnonzero((cells >= first) & (cells < first + grid.cells))):
                yield part, places, cells[places] - first
            first += grid.cells

    def column(self, axis: str, cells: Ints) -> Floats:
        values = np.full(len(cells), np.nan)
        for part, places, own in self.split(cells):
            if axis in self.parts[part].axes:
                values[places] = self.parts[part].column(axis, own)
        return values


@dataclass(frozen=True, eq=False)
class _Manifest(Manifest):
    grid: _Grid
    parts: list[Manifest] = field(default_factory=list)

    def range_of(self, metric: str, cells: Ints, places: Ints | None = None) -> RunRange:
        """So that each cell has the interval that it has in its own experiment."""
        fields: Any = np.empty((len(RunRange._fields), len(cells)))
        for part, at, own in self.grid.split(cells):
            within = self.parts[part].range_of(metric, own, None if places is None else places[at])
            fields[:, at] = np.broadcast_arrays(*within, at)[:-1]
        return RunRange(*fields)


class Combined(Results):
    """It has the columns of `summary` and `curves` that all its parts have."""

    def __init__(self, parts: Sequence[Results]) -> None:
        if len(parts) > MOST_EXPERIMENTS:
            raise QueryError(f"{len(parts)} experiments pass the limit of {MOST_EXPERIMENTS} in one plot")
        self.parts, manifests = parts, [part.manifest for part in parts]
        self._grid = _joined_grid([manifest.grid for manifest in manifests], _agent_labels(parts))
        tables = {name: _joined_table(manifests, name) for name in TABLES}
        arms = np.concatenate([manifest.arms(np.arange(manifest.grid.cells)) for manifest in manifests])
        units = {manifest.unit for manifest in manifests}
        self.manifest = _Manifest(
            self._grid,
            tables | {"arms": Table({"arm": Key.counting(arms)}, {})},
            exact=all(manifest.exact for manifest in manifests),
            unit=units.pop() if len(units) == 1 else None,
            undefined=[name for manifest in manifests for name in manifest.undefined],
            parts=manifests,
        )
        name = " and ".join(dict.fromkeys(filter(None, (part.experiment.name for part in parts))))
        least_done = min(parts, key=lambda part: part.complete)
        self.experiment = least_done.experiment.model_copy(update={"name": name})
        self.limits, self.complete = least_done.limits, least_done.complete

    def select(
        self,
        name: str,
        agent: str | None = None,
        filters: Collection[str] = (),
        among: Ints | None = None,
        first_row: int = 0,
    ) -> Iterator[Mapping[str, ColumnValues]]:
        """Only `among` picks cells, and `filters` go to the rows."""
        cells = np.arange(self._grid.cells) if among is None else among
        for part, places, own in self._grid.split(cells):
            results, first = self.parts[part], cells[places[0]] - own[0]
            for piece in results.select(name, None, filters, own):
                cell, place = np.divmod(np.asarray(piece["row"]), results.manifest.tables[name].rows_per_cell)
                yield {**piece, "row": (first + cell) * self.manifest.tables[name].rows_per_cell + place}


def as_one(parts: Sequence[Results]) -> Results:
    distinct = list({part.experiment.id: part for part in parts}.values())
    return distinct[0] if len(distinct) == 1 else Combined(distinct)


def parts_of(results: Results) -> Sequence[Results]:
    return results.parts if isinstance(results, Combined) else [results]


def by_experiment(results: Results, cells: Ints) -> Iterator[tuple[Results, Ints, Ints]]:
    """Each experiment that has some of `cells`, where those are among them, and its own numbers for them."""
    if isinstance(grid := results.manifest.grid, _Grid):
        return ((parts_of(results)[part], places, own) for part, places, own in grid.split(cells))
    return iter([(results, np.arange(len(cells)), cells)])


def _agent_labels(parts: Sequence[Results]) -> list[str]:
    """An agent's name, after its experiment's name or id if that is needed to tell agents apart."""
    agents = [agent for part in parts for agent in part.manifest.grid.agents]
    if len(set(agents)) == len(agents):
        return agents
    names = [shortened(part.experiment.name or "", 24) for part in parts]
    if len(set(names) - {""}) < len(parts):
        names = [part.experiment.id for part in parts]
    return [f"{name}: {agent}" for name, part in zip(names, parts, strict=True) for agent in part.manifest.grid.agents]


def _joined_grid(grids: list[CellLabels], agents: list[str]) -> _Grid:
    names = dict.fromkeys(axis for grid in grids for axis in grid.axes)
    axes = {name: np.unique(np.concatenate([grid.axes.get(name, []) for grid in grids])) for name in names}
    sweeps = [grid.sweeps[number] for grid in grids for number in grid.agent_sweeps]
    return _Grid(agents, axes, sweeps, list(range(len(sweeps))), grids)


def _joined_table(manifests: Sequence[Manifest], name: str) -> Table:
    tables = [manifest.tables[name] for manifest in manifests]
    keys = [table.keys["step"] for table in tables]
    firsts, size = np.cumsum([0, *(len(key.sizes) for key in keys)]), max(key.size for key in keys)
    groups = [
        first + key.group_of(np.arange(one.grid.cells))
        for first, key, one in zip(firsts, keys, manifests, strict=False)
    ]
    steps = [np.pad(np.asarray(key.labels["step"]), [(0, 0), (0, size - key.size)]) for key in keys]
    key = Key(np.concatenate([key.sizes for key in keys]), np.concatenate(groups), {"step": np.concatenate(steps)})
    shared = {
        column: one for column, one in tables[0].values.items() if all(column in table.values for table in tables)
    }
    return Table({"step": key}, shared)
