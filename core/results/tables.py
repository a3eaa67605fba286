"""The result tables. Only measured values are stored: a row's number gives its labels."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from banditgrid.core.spec.domains import Ints
from banditgrid.core.spec.model import Metric, Spec

if TYPE_CHECKING:
    from banditgrid.core.planning.grid import Grid

METRICS: tuple[str, ...] = get_args(Metric)
PERCENTILES = (5, 50, 95, 99)

_CURVES = ("runs", *(metric + ending for metric in METRICS for ending in ("", "_se")))
_SIMULATED = ("identified", "identified_se", *(f"regret_p{level}" for level in PERCENTILES))
_COMPARISON = ("difference", "se", "low", "high")

Rows: TypeAlias = dict[str, NDArray[Any]]
"""The rising row numbers as `row`, and a table's values as floats, with NaN for null."""


class Coded(NamedTuple):
    """A column of text, as indices into `names`."""

    codes: Ints
    names: list[str]


@dataclass(frozen=True, eq=False)
class Table:
    """Row number r belongs to cell r // rows_per_cell. The column `key` tells a cell's rows apart."""

    grid: "Grid"
    key: str
    keys: Ints | list[str]
    values: tuple[str, ...]

    @property
    def rows_per_cell(self) -> int:
        return len(self.keys)

    @property
    def columns(self) -> dict[str, str]:
        """Each column's type, in the order that they are shown."""
        return {
            "agent": "string",
            **dict.fromkeys(self.grid.axes, "float64"),
            self.key: "string" if isinstance(self.keys, list) else "int64",
            **{name: "int64" if name == "runs" else "float64" for name in self.values},
        }

    def labels(self, rows: Ints) -> dict[str, NDArray[Any] | Coded]:
        cells, places = np.divmod(rows, self.rows_per_cell)
        return {
            "agent": Coded(self.grid.agent_of(cells), self.grid.agents),
            **{axis: self.grid.column(axis, cells) for axis in self.grid.axes},
            self.key: Coded(places, self.keys) if isinstance(self.keys, list) else self.keys[places],
        }

    def rows(self, cells: Ints, values: dict[str, NDArray[Any]], present: NDArray[np.bool_] | None = None) -> Rows:
        """The rows of rising `cells`, from values that broadcast to [cell, key]."""
        numbers = cells[:, None] * self.rows_per_cell + np.arange(self.rows_per_cell)
        columns = {"row": numbers} | {name: np.asarray(values[name], np.float64) for name in self.values}
        spread = {name: np.broadcast_to(column, numbers.shape) for name, column in columns.items()}
        return {name: column.ravel() if present is None else column[present] for name, column in spread.items()}


def reserved_names(spec: Spec) -> set[str]:
    """What an axis cannot be called. `low` and `high` suit the uniform family, so they are free without `compare`."""
    always = {"row", "agent", "step", "arm", "share", "metric", "difference", "se", *_CURVES, *_SIMULATED}
    return always.union(_COMPARISON if spec.compare else ())


def tables_of(spec: Spec, grid: "Grid", steps: Ints, most_arms: int) -> dict[str, Table]:
    tables = {
        "summary": Table(grid, "step", steps[-1:], _CURVES + (_SIMULATED if spec.method == "simulate" else ())),
        "curves": Table(grid, "step", steps, _CURVES),
        "arms": Table(grid, "arm", np.arange(most_arms), ("share",)),
    }
    if spec.compare:
        tables["comparison"] = Table(grid, "metric", list(METRICS), _COMPARISON)
    return tables
