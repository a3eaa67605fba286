"""Which cells a view shows."""

from dataclasses import replace

import numpy as np

from banditgrid.core.errors import QueryError
from banditgrid.core.results.tables import Coded
from banditgrid.plots.cells import AGENT, Cells
from banditgrid.plots.combined import parts_of
from banditgrid.plots.view import View
from banditgrid.store.reading.results import Results
from banditgrid.store.reading.selection import Filter, cell_columns, parse_filter, parse_filters


def selection(results: Results, view: View) -> tuple[Cells, View]:
    """The cells, and the view with only the filters that are left to their rows.

    A filter on an axis passes over the agents that lack it, so that one can be set beside a cell of another's sweep.
    """
    manifest, grid = results.manifest, results.manifest.grid
    filters = parse_filters(view.filters, {column for table in manifest.tables for column in manifest.columns(table)})
    names = [name for part in parts_of(results) for name in part.manifest.grid.agents]
    cells = np.arange(grid.cells)
    for one in filters if view.agent is None else [Filter(AGENT, "==", view.agent), *filters]:
        if one.name == AGENT:
            cells = cells[one.holds(Coded(grid.agent_of(cells), names))]
    for one in filters:
        if one.name in grid.axes:
            holds = one.holds(values := grid.column(one.name, cells))
            cells = cells[holds | (np.isnan(values) & (holds.any() or np.isnan(values).all()))]
    if len(cells) == 0:
        raise QueryError("no cell passes these filters")
    of_rows = [text for text in view.filters if parse_filter(text).name not in cell_columns(grid)]
    return Cells(manifest, cells), replace(view, agent=None, filters=of_rows)


def filtered_first(cells: Cells, view: View) -> Cells:
    """For a plot of one cell: those that have the axes which the filters name come first."""
    named = {parse_filter(text).name for text in view.filters} & cells.manifest.grid.axes.keys()
    lacking = sum((np.isnan(cells.column(axis)) for axis in named), np.zeros(len(cells)))
    return cells[lacking.argsort(kind="stable")]
