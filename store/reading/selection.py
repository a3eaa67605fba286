"""Which cells and rows an `agent` and some filters, such as `left==0.4`, pick."""

import math
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from banditgrid.core.comparisons import COMPARISONS, SYMBOLS, split_comparison
from banditgrid.core.errors import QueryError
from banditgrid.core.names import nearest
from banditgrid.core.planning.cells import CellLabels
from banditgrid.core.results.tables import Coded, ColumnValues, take_columns
from banditgrid.core.spec.domains import Ints

MAX_FILTERS = 100


class Filter(NamedTuple):
    name: str
    op: str
    value: str

    def holds(self, column: ColumnValues) -> NDArray[np.bool_]:
        """Where `column` passes. As in SQL, a null passes no comparison."""
        compare = COMPARISONS[self.op]
        if isinstance(column, Coded):
            if self.op not in ("==", "!="):
                raise QueryError(f"{self.name} is text, so its filter takes == or !=, not {self.op}")
            _check_known(self.name, self.value, column.names)
            return np.array([compare(name, self.value) for name in column.names])[column.codes]
        return np.asarray(compare(column, self._number()) & ~np.isnan(column))

    def _number(self) -> float:
        try:
            if math.isfinite(number := float(self.value)):
                return number
        except ValueError:
            pass
        raise QueryError(f"the filter on {self.name} needs a finite number such as 0.4, not {self.value[:40]!r}")


def parse_filter(text: str) -> Filter:
    parts = split_comparison(text, most=1)
    if len(parts) != 3:
        raise QueryError(f"the filter {text[:40]!r} is not like left==0.4; compare with {SYMBOLS}")
    return Filter(*parts)


def parse_filters(texts: Collection[str], columns: Collection[str]) -> list[Filter]:
    """Filters that may name only `columns`."""
    if len(texts) > MAX_FILTERS:
        raise QueryError(f"{len(texts):,} filters pass the limit of {MAX_FILTERS}")
    filters = [parse_filter(text) for text in texts]
    for one in filters:
        _check_known("column", one.name, columns)
    return filters


def cell_columns(grid: CellLabels) -> list[str]:
    """The columns that are the same in all rows of a cell."""
    return ["agent", *grid.axes]


def select_cells(grid: CellLabels, agent: str | None, filters: Iterable[str]) -> Ints:
    """The cells, in order, that pass `agent` and the filters on `cell_columns`. Others are left to the rows."""
    first, stop = 0, grid.cells
    if agent is not None:
        _check_known("agent", agent, grid.agents)
        first, stop = grid.starts[grid.agents.index(agent) :][:2]
    cells = np.arange(first, stop, dtype=np.int64)
    for one in map(parse_filter, filters):
        if one.name == "agent":
            cells = cells[one.holds(Coded(grid.agent_of(cells), grid.agents))]
        elif one.name in grid.axes:
            cells = cells[one.holds(grid.column(one.name, cells))]
    return cells


def pick_cell(grid: CellLabels, agent: str | None, filters: Collection[str]) -> int:
    """The one cell that `agent` and `filters` leave."""
    parse_filters(filters, cell_columns(grid))
    cells = select_cells(grid, agent, filters)
    if len(cells) == 0:
        raise QueryError("no cell passes these filters")
    if len(cells) > 1:
        remedy = "name an agent" if np.ptp(grid.agent_of(cells)) else _filters_to_add(grid, cells)
        raise QueryError(f"{len(cells):,} cells match, but one is needed: {remedy}")
    return int(cells[0])


def keep_rows(columns: Mapping[str, ColumnValues], filters: Iterable[Filter]) -> Mapping[str, ColumnValues]:
    for one in filters:
        columns = take_columns(columns, one.holds(columns[one.name]))
    return columns


def _filters_to_add(grid: CellLabels, cells: Ints) -> str:
    columns = {axis: grid.column(axis, cells) for axis in grid.axes}
    return "add filters such as " + ", ".join(f"{axis}=={at[0]}" for axis, at in columns.items() if np.ptp(at) > 0)


def _check_known(kind: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise QueryError(f"unknown {kind} {name[:40]!r}; {nearest(name, known, what=f'{kind}s')}")
