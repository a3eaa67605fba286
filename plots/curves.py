"""Learning curves: a metric against the step, with its confidence band."""

import numpy as np

from banditgrid.plots.ceiling import ceilings
from banditgrid.plots.cells import Cells, is_geometric
from banditgrid.plots.chart import Drawing, data
from banditgrid.plots.reading import (
    chosen_steps,
    intervals_caption,
    metric_columns,
    read_over_time,
    thinned,
)
from banditgrid.plots.series import MOST_POINTS, Series, level_layer, line_layers
from banditgrid.plots.text import Metric
from banditgrid.plots.units import in_units, time_channel, unit_of
from banditgrid.plots.view import View
from banditgrid.store.results import Results

MOST_POINTS_PER_CURVE = 1_000


def draw(results: Results, view: View, metric: Metric, selected: Cells) -> Drawing:
    lines = Series.arrange(selected, view.facet)
    cells = selected[lines.shown]
    recorded = chosen_steps(results, view)
    log = is_geometric(recorded) if view.log is None else view.log
    steps = thinned(recorded, min(MOST_POINTS_PER_CURVE, MOST_POINTS // len(cells)), log)
    reading = read_over_time(results, view, "curves", cells, steps, metric_columns(metric))

    line = cells.numbers.searchsorted(reading.cells.numbers)
    times = in_units(reading.cells, reading.columns["step"])
    columns = {"panel": lines.panel[line], "series": lines.series[line], "step": times}
    columns |= reading.estimate(metric)
    x = time_channel(results.manifest, times, log)
    layers = line_layers(x, metric, len(steps), "low" in columns)
    caption = f"{metric.title} by {unit_of(results.manifest)}; {reading.basis()}.{intervals_caption(columns, 'Bands')}"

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
