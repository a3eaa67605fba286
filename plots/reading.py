"""The numbers that a plot needs, out of an experiment's tables."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from banditgrid.core.errors import QueryError
from banditgrid.core.results.intervals import interval
from banditgrid.plots.cells import Cells
from banditgrid.plots.text import Metric, counted
from banditgrid.plots.view import View
from banditgrid.store.results import Results
from banditgrid.store.selection import parse_filter

Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Reading:
    """Rows of a table, and the cell of each."""

    cells: Cells
    columns: Columns
    """With each row's `place` among its cell's recorded steps, if it is of `curves`."""

    @classmethod
    def of(cls, results: Results, table: str, pieces: Iterable[Mapping[str, Any]], names: Sequence[str]) -> "Reading":
        """Keeps only the columns in `names`, and of those only the ones that `table` has."""
        manifest = results.manifest
        names = ["row", *(name for name in names if name in manifest.columns(table))]
        kept = [[piece[name] for name in names] for piece in pieces if len(piece["row"])]
        if not kept:
            raise QueryError("no row passes these filters" if results.complete else "none of these cells has finished")
        columns = dict(zip(names, map(np.concatenate, zip(*kept, strict=True)), strict=True))
        cells, places = np.divmod(columns.pop("row"), manifest.tables[table].rows_per_cell)
        return cls(Cells(manifest, cells), columns | ({"place": places} if table == "curves" else {}))

    def __getitem__(self, index: Any) -> "Reading":
        return Reading(self.cells[index], {name: column[index] for name, column in self.columns.items()})

    def estimate(self, metric: Metric) -> Columns:
        """A metric's `value`, and the `low` and `high` ends of its 95% interval where it has one."""
        manifest, value = self.cells.manifest, self.columns[metric.name]
        if manifest.exact or f"{metric.name}_se" not in self.columns:
            return {"value": value}
        runs = self.columns["runs"]
        if metric.among:
            runs = np.rint(runs * self.columns[metric.among])
        within = manifest.range_of(metric.name, self.cells.numbers, self.columns.get("place"))
        low, high = interval(value, self.columns[f"{metric.name}_se"], runs, within)
        return {"value": value, "low": low, "high": high}

    def basis(self) -> str:
        """What the values rest on."""
        runs = self.columns["runs"]
        if np.isnan(runs).all():
            return "exact"
        return ("" if runs.min() == runs.max() else f"{runs.min():,.0f} to ") + counted(runs.max(), "run")

    def occasion(self) -> str:
        return f"at step {self.columns['step'][0]:,}; {self.basis()}"


def metric_columns(metric: Metric) -> list[str]:
    return ["step", "runs", metric.name, f"{metric.name}_se", *filter(None, [metric.among])]


def intervals_caption(estimates: Columns, marks: str) -> str:
    """What `marks`, such as "Bands", stand for, and why some are missing."""
    if "low" not in estimates:
        return ""
    missing = np.isnan(estimates["low"])
    if missing.all():
        return " The runs are too few for a confidence interval."
    gaps = missing & ~np.isnan(estimates["value"])
    return f" {marks} are 95% confidence intervals{'; where there is none, the runs are too few' * int(gaps.any())}."


def chosen_steps(results: Results, view: View) -> NDArray[np.int64]:
    """The recorded steps that the view's filters leave."""
    steps = results.manifest.steps
    for one in map(parse_filter, view.filters):
        if one.name == "step":
            steps = steps[one.holds(steps)]
    if len(steps) == 0:
        raise QueryError("no recorded step passes these filters")
    return steps


def at_one_step(results: Results, view: View, metric: Metric, cells: Cells) -> Reading:
    """A row per cell, at the last step that the view's filters leave."""
    step = chosen_steps(results, view)[-1]
    table = "summary" if step == results.manifest.steps[-1] else "curves"
    if metric.name not in results.manifest.tables[table].values:
        raise QueryError(f"{metric.name} is known only at the last step, not at step {step}")
    filters = [f"step=={step}", *view.filters] if table == "curves" else view.filters  # cells can end at other steps
    pieces = results.select(table, view.agent, filters, cells.numbers)
    return Reading.of(results, table, pieces, metric_columns(metric))
