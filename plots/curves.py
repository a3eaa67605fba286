"""Learning curves: a metric against the step, with its confidence band."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from banditgrid.plots.ceiling import ceilings
from banditgrid.plots.cells import Cells, is_geometric
from banditgrid.plots.chart import Drawing, data, measure
from banditgrid.plots.reading import Columns, Reading, chosen_steps, intervals_caption, metric_columns
from banditgrid.plots.series import MOST_POINTS, Series, level_layer, line_layers
from banditgrid.plots.text import Metric
from banditgrid.plots.view import View
from banditgrid.store.results import Results

MOST_POINTS_PER_CURVE = 1_000


def draw(results: Results, view: View, metric: Metric, selected: Cells) -> Drawing:
    lines = Series.arrange(selected, view.facet)
    cells = selected[lines.shown]
    recorded = chosen_steps(results, view)
    log = is_geometric(recorded) if view.log is None else view.log
    steps = _thinned(recorded, min(MOST_POINTS_PER_CURVE, MOST_POINTS // len(cells)), log)
    reading = _read(results, view, metric, cells, steps)

    line = cells.numbers.searchsorted(reading.cells.numbers)
    columns = {"panel": lines.panel[line], "series": lines.series[line], "step": reading.columns["step"]}
    columns |= reading.estimate(metric)
    scale = {"type": "log", "nice": False} if log else {"nice": False, "zero": bool(steps[0] < steps[-1] / 10)}
    axis = {"format": "~s" if steps[-1] >= 1e5 else ",d", "tickMinStep": 1, "tickCount": 5, "grid": False}
    x = measure("step", title="Step", scale=scale, axis=axis)
    layers = line_layers(x, metric, len(steps), "low" in columns)
    caption = f"{metric.title} by step; {reading.basis()}.{intervals_caption(columns, 'Bands')}"

    ceiling, ceiling_caption = ceilings(cells, results.experiment.spec)
    if metric.name == "optimal" and np.isfinite(ceiling[line]).any():
        # A rule is drawn for every row that has a value, so only each curve's first row has one.
        columns["ceiling"] = np.where(np.diff(line, prepend=-1) > 0, ceiling[line], np.nan)
        layers.append(level_layer(metric, "ceiling"))
        caption += ceiling_caption

    left_out = []
    if len(cells) < len(selected):
        left_out.append(f"Shows {len(cells)} of {len(selected):,} cells, evenly spaced; filters choose others.")
    if len(steps) < len(recorded):
        left_out.append(f"Shows {len(steps):,} of {len(recorded):,} recorded steps.")
    chart = {"data": data(**columns), **lines.chart(layers, view.width)}
    return Drawing(chart, caption, selected.shared(), left_out, {"facet": lines.facet, "log": log})


def _thinned(steps: NDArray[np.int64], most: int, log: bool) -> NDArray[np.int64]:
    """At most `most` steps, as evenly spaced along the axis as they can be, with both ends."""
    if len(steps) <= most:
        return steps
    targets = (np.geomspace if log else np.linspace)(steps[0], steps[-1], most)
    return steps[np.unique(steps.searchsorted(targets.round()))]


def _read(results: Results, view: View, metric: Metric, cells: Cells, steps: NDArray[np.int64]) -> Reading:
    def thin(piece: Mapping[str, Any]) -> Columns:
        keep = np.isin(piece["step"], steps)
        return {name: piece[name][keep] for name in ["row", *metric_columns(metric)]}

    pieces = results.select("curves", view.agent, view.filters, cells.numbers)
    return Reading.of(results, "curves", map(thin, pieces), metric_columns(metric))
