"""Learning curves: a metric against the step, with its band and the lines of theory."""

import numpy as np

from banditgrid.core.errors import QueryError
from banditgrid.core.spec.domains import Floats, Ints
from banditgrid.plots import theory
from banditgrid.plots.cells import Cells, is_geometric
from banditgrid.plots.chart import INK, Chart, Drawing, data, metric_channel
from banditgrid.plots.reading import (
    Columns,
    chosen_steps,
    intervals_caption,
    metric_columns,
    read_over_time,
    thinned,
)
from banditgrid.plots.series import MOST_POINTS, Series, level_layer, line_layers, on_scale
from banditgrid.plots.text import Metric, brief, cells_left_out, steps_left_out
from banditgrid.plots.units import in_units, time_channel, unit_of
from banditgrid.plots.view import View
from banditgrid.store.reading.results import Results

MOST_POINTS_PER_CURVE = 1_000
_SPREAD = {"low": "regret_p5", "high": "regret_p95"}
_HIGHEST_BOUND = 3  # times the highest curve; one above that would flatten them, so it shows only when asked for


def draw(results: Results, view: View, metric: Metric, selected: Cells) -> Drawing:
    lines = Series.arrange(selected, view.facet)
    cells = selected[lines.shown]
    recorded = chosen_steps(results, view)
    log = is_geometric(recorded) if view.log is None else view.log
    steps = thinned(recorded, min(MOST_POINTS_PER_CURVE, MOST_POINTS // len(cells)), log)
    reading = read_over_time(results, view, "curves", cells, steps, [*metric_columns(metric), *_SPREAD.values()])

    line = cells.numbers.searchsorted(reading.cells.numbers)
    times = in_units(reading.cells, reading.columns["step"])
    columns = {"panel": lines.panel[line], "series": lines.series[line], "step": times}
    columns |= reading.estimate(metric)
    caption = f"{metric.title} by {unit_of(results.manifest)}; {reading.basis()}."
    if view.percentiles and metric.is_regret:
        if _SPREAD["low"] not in reading.columns:
            raise QueryError("these curves have no percentiles; simulate them with `record: {percentiles: true}`")
        columns |= {end: reading.columns[name] for end, name in _SPREAD.items()}
        caption += " Bands of regret hold the runs from the 5th to the 95th percentile."
    else:
        caption += intervals_caption(columns, "Bands")
    x = time_channel(results.manifest, times, log)
    layers = line_layers(x, metric, len(steps), "low" in columns)

    if metric.name == "optimal":
        ceiling, ceiling_caption = theory.ceilings(results, cells)
        if np.isfinite(ceiling[line]).any():
            # A rule is drawn for every row that has a value, so only each curve's first row has one.
            columns["ceiling"] = np.where(np.diff(line, prepend=-1) > 0, ceiling[line], np.nan)
            layers.append(level_layer(metric, "ceiling"))
            caption += ceiling_caption
    if metric.is_regret and view.lai_robbins is not False:
        slopes = theory.lai_robbins(results, cells)[line]
        if view.lai_robbins and np.isnan(slopes).all():
            raise QueryError(f"the Lai-Robbins line needs {theory.LAI_ROBBINS_NEEDS}")
        bound = slopes * np.log(reading.columns["step"])
        if view.lai_robbins or 0 < np.nan_to_num(bound).max() <= _HIGHEST_BOUND * columns["value"].max():
            layers.append(_add_bound(columns, bound, slopes, line, x, metric))
            slope = brief(slopes[0]) if np.ptp(slopes) == 0 else "C"
            caption += f" Dashed: Lai and Robbins's asymptotic lower bound, {slope} ln t."

    columns, left_out = on_scale(columns, metric)
    left_out += cells_left_out(len(cells), len(selected))
    left_out += steps_left_out(len(steps), len(recorded))
    chart = {"data": data(**columns), **lines.chart(layers, view.width)}
    chosen = {"facet": lines.facet, "log": log} | ({"lai_robbins": "bound" in columns} if metric.is_regret else {})
    return Drawing(chart, caption, selected.shared(), left_out, chosen)


def _add_bound(columns: Columns, bound: Floats, slopes: Floats, line: Ints, x: Chart, metric: Metric) -> Chart:
    """Curves of one bandit share a line: the longest one's. It is black, unless a panel has several bandits."""
    longest: dict[tuple[int, float], int] = {}
    ends = np.flatnonzero((np.diff(line, append=-1) != 0) & np.isfinite(slopes))
    for row in ends[columns["step"][ends].argsort(kind="stable")]:
        longest[columns["panel"][row], slopes[row]] = line[row]
    columns["bound"] = np.where(np.isin(line, list(longest.values())), bound, np.nan)
    encoding = {"x": x, "y": metric_channel(metric, "bound")}
    if len(longest) == len({panel for panel, _ in longest}):
        encoding["color"] = {"value": INK}
    mark = {"type": "line", "strokeDash": [5, 4], "strokeWidth": 1.5}
    return {"transform": [{"filter": "isValid(datum.bound)"}], "mark": mark, "encoding": encoding}
