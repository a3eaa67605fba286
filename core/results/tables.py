"""The result tables. Only measured values are stored: a row's number gives its labels."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from banditgrid.core.planning.grid import Grid
from banditgrid.core.results.outcomes import ARM, RUN, STEP, Outcome, Scope
from banditgrid.core.spec.domains import Ints

COMPARISON = ("difference", "se", "low", "high")

Rows: TypeAlias = dict[str, NDArray[Any]]
"""The rising row numbers as `row`, and a table's values as floats, with NaN for null."""


class TableKind(NamedTuple):
    description: str
    keys: tuple[str, ...]
    """The columns that tell the rows of one cell apart."""
    scopes: tuple[Scope, ...] = ()
    """Of the outcomes that it shows."""


TABLES = {
    "summary": TableKind("A row for each cell, at the last step.", (), (STEP, RUN)),
    "curves": TableKind("A row for each cell and recorded step.", ("step",), (STEP,)),
    "arms": TableKind("A row for each cell and arm.", ("arm",), (ARM,)),
    "comparison": TableKind("Paired differences from the baseline agent, if the spec has `compare`.", ("metric",)),
}


class Coded(NamedTuple):
    """A column of text, as indices into `names`."""

    codes: Ints
    names: list[str]


@dataclass(frozen=True, eq=False)
class Table:
    """Row number r belongs to cell r // rows_per_cell. A cell has a row for each combination of `keys`."""

    grid: Grid
    keys: Mapping[str, Ints | list[str]]
    values: tuple[str, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.keys.values()))

    @property
    def rows_per_cell(self) -> int:
        return math.prod(self.shape)

    @property
    def columns(self) -> dict[str, str]:
        """Each column's type, in the order that they are shown."""
        return {
            "agent": "string",
            **dict.fromkeys(self.grid.axes, "float64"),
            **{key: "string" if isinstance(labels, list) else "int64" for key, labels in self.keys.items()},
            **{name: "int64" if name == "runs" else "float64" for name in self.values},
        }

    def labels(self, rows: Ints) -> dict[str, NDArray[Any] | Coded]:
        cells, *places = np.unravel_index(rows, (self.grid.cells, *self.shape))
        return {
            "agent": Coded(self.grid.agent_of(cells), self.grid.agents),
            **{axis: self.grid.column(axis, cells) for axis in self.grid.axes},
            **{
                key: Coded(at, labels) if isinstance(labels, list) else labels[at]
                for (key, labels), at in zip(self.keys.items(), places, strict=True)
            },
        }

    def rows(self, cells: Ints, values: Mapping[str, NDArray[Any]], present: NDArray[np.bool_] | None = None) -> Rows:
        """The rows of rising `cells`, from values that broadcast to [cell, row]."""
        numbers = cells[:, None] * self.rows_per_cell + np.arange(self.rows_per_cell)
        columns = {"row": numbers} | {name: np.asarray(values[name], np.float64) for name in self.values}
        spread = {name: np.broadcast_to(column, numbers.shape) for name, column in columns.items()}
        return {name: column.ravel() if present is None else column[present] for name, column in spread.items()}


def tables_of(outcomes: Sequence[Outcome], grid: Grid, steps: Ints, arms: int, compared: bool) -> dict[str, Table]:
    """Each table that has something to show."""
    tables, labels = {}, {"step": steps, "arm": np.arange(arms)}
    for name, kind in TABLES.items():
        if columns := [column for one in outcomes if one.scope in kind.scopes for column in one.columns]:
            keys = {key: labels[key] for key in kind.keys} or {"step": steps[-1:]}
            tables[name] = Table(grid, keys, tuple(dict.fromkeys(["runs"] * (STEP in kind.scopes) + columns)))
    if compared:
        tables["comparison"] = Table(grid, {"metric": [one.name for one in outcomes if one.is_metric]}, COMPARISON)
    return tables


def take(rows: Rows, index: Any) -> Rows:
    return {name: column[index] for name, column in rows.items()}


def joined(pieces: Sequence[Rows]) -> Rows:
    """Pieces of one table, in the order of their rows."""
    if len(pieces) == 1:
        return pieces[0]
    rows = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
    return rows if (np.diff(rows["row"]) > 0).all() else take(rows, rows["row"].argsort(kind="stable"))
