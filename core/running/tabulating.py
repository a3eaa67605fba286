"""From the merged runs of some cells to their rows in each table."""

import numpy as np

from banditgrid.core.results.outcomes import RUN, TABLES
from banditgrid.core.results.partial import Partial
from banditgrid.core.results.statistics import estimates
from banditgrid.core.results.tables import Rows
from banditgrid.core.running.plan import Plan
from banditgrid.core.spec.domains import Floats, Ints


def tabulate(plan: Plan, cells: Ints, partial: Partial) -> dict[str, Rows]:
    """`cells` are the partial's, in its order."""
    order: Ints | slice = slice(None) if (np.diff(cells) > 0).all() else cells.argsort()
    cells, runs = cells[order], partial.runs[order, None]
    found = {}
    for outcome in plan.study.outcomes:
        for column, values in zip(outcome.columns, estimates(outcome, partial, plan.steps), strict=False):
            exact_error = plan.exact and column == f"{outcome.name}_se"
            found[outcome.scope, column] = np.zeros((1, 1)) if exact_error else values[order]

    tables = {}
    for name, table in plan.tables.items():
        if (kind := TABLES[name]).scopes:
            series = slice(None) if kind.keys else slice(-1, None)
            columns = {column: values[:, series] for (scope, column), values in found.items() if scope in kind.scopes}
            columns["runs"] = np.full((1, 1), np.nan) if plan.exact else runs.astype(np.float64)
            tables[name] = table.rows(cells, columns)
    if plan.spec.compare:
        others = plan.baselines[cells] != cells
        columns = {name: values[order][others] for name, values in _comparison(plan, partial).items()}
        tables["comparison"] = plan.tables["comparison"].rows(cells[others], columns)
    return tables


def _comparison(plan: Plan, partial: Partial) -> dict[str, Floats]:
    metrics = [one._replace(name=one.difference, scope=RUN) for one in plan.study.outcomes if one.is_metric]
    difference, error = np.concatenate([estimates(metric, partial, plan.steps) for metric in metrics], axis=2)
    return {"difference": difference, "se": np.zeros_like(error) if plan.exact else error}
