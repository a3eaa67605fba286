"""The numbers that a plot needs, out of an experiment's tables."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from banditgrid.core.errors import QueryError
from banditgrid.core.results.intervals import interval
from banditgrid.core.results.manifest import Manifest
from banditgrid.plots.cells import Cells
from banditgrid.plots.text import Metric, counted, plural
from banditgrid.plots.units import in_units, unit_of
from banditgrid.plots.view import View
from banditgrid.store.reading.results import Results
from banditgrid.store.reading.selection import parse_filter

Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Reading:
    """Rows of a table, and the cell of each."""

    cells: Cells
    columns: Columns
    """With each row's `place` among its cell's recorded steps, if the table goes by step."""

    @classmethod
    def of(cls, results: Results, table: str, pieces: Iterable[Mapping[str, Any]], names: Sequence[str]) -> "Reading":
        """Keeps only the columns in `names`, and of those only the ones that `table` has."""
        manifest = results.manifest
        known = manifest.columns(table)
        names = ["row", *(name for name in dict.fromkeys(names) if name in known)]
        kept = [[piece[name] for name in names] for piece in pieces if len(piece["row"])]
        if not kept:
            raise QueryError("no row passes these filters" if results.complete else "none of these cells has finished")
        columns = dict(zip(names, map(np.concatenate, zip(*kept, strict=True)), strict=True))
        layout = manifest.tables[table]
        cells, within = np.divmod(columns.pop("row"), layout.rows_per_cell)
        if table != "summary" and "step" in layout.keys:
            columns["place"] = np.unravel_index(within, layout.shape)[0]
        return cls(Cells(manifest, cells), columns)

    def __getitem__(self, index: Any) -> "Reading":
        return Reading(self.cells[index], {name: column[index] for name, column in self.columns.items()})

    def estimate(self, metric: Metric) -> Columns:
        """A metric's `value`, and the `low` and `high` ends of its 95% interval where it has one."""
        found = self._estimate(metric)
        return {name: in_units(self.cells, steps) for name, steps in found.items()} if metric.is_time else found

    def _estimate(self, metric: Metric) -> Columns:
        manifest, value = self.cells.manifest, self.columns[metric.name]
        if manifest.exact or f"{metric.name}_se" not in self.columns:
            return {"value": value}
        runs = self.columns["runs"]
        if metric.among:
            runs = np.rint(runs * self.columns[metric.among])
        within = manifest.range_of(metric.name, self.cells.numbers, self.columns.get("place"))
        low, high = interval(value, self.columns[f"{metric.name}_se"], runs, within)
        exact = np.isnan(self.columns["runs"])  # beside simulated cells of another experiment
        return {"value": value, "low": np.where(exact, value, low), "high": np.where(exact, value, high)}

    def basis(self) -> str:
        """What the values rest on."""
        exact = np.isnan(self.columns["runs"])
        if exact.all():
            return "exact"
        runs = self.columns["runs"][~exact]
        least = "" if runs.min() == runs.max() else f"{runs.min():,.0f} to "
        return f"{'exact, or ' if exact.any() else ''}{least}{counted(runs.max(), 'run')}"

    def occasion(self) -> str:
        times = in_units(self.cells, self.columns["step"])
        when = "the end" if np.ptp(times) else f"{unit_of(self.cells.manifest)} {times[0]:,.0f}"
        return f"at {when}; {self.basis()}"


def metrics_of(manifest: Manifest, table: str) -> dict[str, Metric]:
    found, units = {}, plural(unit_of(manifest))
    for name, column in sorted(manifest.tables[table].values.items(), key=lambda item: item[0] == "runs"):
        if column.kind not in ("error", "bound") and name not in manifest.undefined:
            title, is_time = column.title, name.partition("_p")[0] == "size"
            if is_time:
                title = re.sub("[Ss]teps", lambda word: units.capitalize() if word[0].istitle() else units, title)
            found[name] = Metric(name, title, column.is_share, column.among, is_time)
    return found


def metric_columns(metric: Metric) -> list[str]:
    return ["step", "runs", metric.name, f"{metric.name}_se", *filter(None, [metric.among])]


def intervals_caption(estimates: Columns, marks: str) -> str:
    """What `marks`, such as "Bands", stand for, and why some are missing."""
    if "low" not in estimates:
        return ""
    missing = np.isnan(estimates["low"])
    if missing.all():
        return " The runs are too few for a confidence interval."
    caption = f" {marks} are 95% confidence intervals"
    if (missing & ~np.isnan(estimates["value"])).any():
        return f"{caption}; there is none where all runs agree, as they may be too few."
    return f"{caption}."


def chosen_steps(results: Results, view: View) -> NDArray[np.int64]:
    """The recorded steps that the view's filters leave."""
    steps = results.manifest.steps
    for one in map(parse_filter, view.filters):
        if one.name == "step":
            steps = steps[one.holds(steps)]
    if len(steps) == 0:
        raise QueryError("no recorded step passes these filters")
    return steps


def thinned(steps: NDArray[np.int64], most: int, log: bool) -> NDArray[np.int64]:
    """At most `most` steps, as evenly spaced along the axis as they can be, with both ends."""
    if len(steps) <= most:
        return steps
    targets = (np.geomspace if log else np.linspace)(steps[0], steps[-1], most)
    return steps[np.unique(steps.searchsorted(targets.round()))]


def read_over_time(
    results: Results, view: View, table: str, cells: Cells, steps: NDArray[np.int64], names: Sequence[str]
) -> Reading:
    """The rows at `steps`, and at each cell's last."""
    rows_per_cell = results.manifest.tables[table].rows_per_cell

    def thin(piece: Mapping[str, Any]) -> Columns:
        last = Cells(results.manifest, piece["row"] // rows_per_cell).last_steps
        keep = np.isin(piece["step"], steps) | (piece["step"] == last)
        return {name: piece[name][keep] for name in ["row", *names] if name in piece}

    return Reading.of(results, table, map(thin, results.select(table, None, view.filters, cells.numbers)), names)


def at_one_step(results: Results, view: View, metric: Metric, cells: Cells) -> Reading:
    """A row per cell, at the last step that the view's filters leave."""
    step = chosen_steps(results, view)[-1]
    table = "summary" if step == results.manifest.steps[-1] else "curves"
    if metric.name not in results.manifest.tables[table].values:
        raise QueryError(f"{metric.name} is known only at the last step, not at step {step}")
    filters = [f"step=={step}", *view.filters] if table == "curves" else view.filters  # cells can end at other steps
    pieces = results.select(table, None, filters, cells.numbers)
    return Reading.of(results, table, pieces, metric_columns(metric))
