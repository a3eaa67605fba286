"""From the merged runs of some cells to their rows in each table."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from banditgrid.core.results.accumulators import Accumulator
from banditgrid.core.results.outcomes import RUN, TABLES, Outcome
from banditgrid.core.results.partial import Partial
from banditgrid.core.results.statistics import at_last_step, estimates
from banditgrid.core.results.tables import Rows
from banditgrid.core.running.plan import Plan
from banditgrid.core.spec.domains import Floats, Ints


def tabulate(plan: Plan, cells: Ints, partial: Partial) -> dict[str, Iterator[Rows]]:
    """Each table in pieces, which are made as they are read. `cells` are the partial's, in its order."""
    order: Ints | slice = slice(None) if (np.diff(cells) > 0).all() else cells.argsort()
    steps = plan.recorded.of_cells(cells)
    cells, runs = cells[order], partial.runs[order, None]

    @cache
    def columns_of(outcome: Outcome) -> dict[str, Floats]:
        """As [cell, series]."""
        if outcome.source in plan.study.undefined:
            return dict.fromkeys(outcome.columns, np.full((1, 1), np.nan))
        if outcome.reducer == "each":
            return {outcome.source: _by_run_and_arm(plan, partial.accumulators[outcome.name])[order]}
        found = zip(outcome.columns.items(), estimates(outcome, partial, steps), strict=False)
        return {
            name: np.zeros((1, 1)) if plan.exact and column.kind == "error" else values[order]
            for (name, column), values in found
        }

    tables = {}
    for name, table in plan.tables.items():
        if (kind := TABLES[name]).scopes:
            shown = filter(kind.shows, plan.study.outcomes)
            columns = {column: values for one in shown for column, values in columns_of(one).items()}
            if not kind.keys:
                rising = plan.recorded.of_cells(cells)
                columns = {column: at_last_step(values, rising) for column, values in columns.items()}
            columns["runs"] = np.full((1, 1), np.nan) if plan.exact else runs.astype(np.float64)
            played = np.arange(table.rows_per_cell) < runs * table.shape[-1] if "run" in kind.keys else None
            tables[name] = table.rows(cells, columns, played)
    if plan.spec.compare:
        others = plan.baselines[cells] != cells
        columns = {name: values[order][others] for name, values in _comparison(plan, partial, steps).items()}
        tables["comparison"] = plan.tables["comparison"].rows(cells[others], columns)
    return tables


def _by_run_and_arm(plan: Plan, each: Accumulator) -> Floats:
    """A value of the whole run stands in each arm's row. Under `precision`, the last runs may not be played."""
    [values] = each
    rows = np.zeros((len(values), *plan.tables["runs"].shape))
    rows[:, : values.shape[2]] = values.transpose(0, 2, 1)
    return rows.reshape(len(values), -1)


def _comparison(plan: Plan, partial: Partial, steps: Ints) -> dict[str, Floats]:
    metrics = [one._replace(name=one.difference, scope=RUN) for one in plan.study.outcomes if one.is_metric]
    difference, error = np.concatenate([estimates(metric, partial, steps) for metric in metrics], axis=2)
    defined = [metric.source not in plan.study.undefined for metric in plan.study.outcomes if metric.is_metric]
    return {
        "difference": np.where(defined, difference, np.nan),
        "se": np.where(defined, np.zeros_like(error) if plan.exact else error, np.nan),
    }
