"""A parameter study: each agent's result against its own parameter, as in Sutton and Barto's figure 2.6."""

import numpy as np
from numpy.typing import NDArray

from banditgrid.core.errors import QueryError
from banditgrid.plots.cells import Cells, among_few, is_geometric
from banditgrid.plots.chart import Chart, Drawing, data, literal, measure
from banditgrid.plots.kinds import intervals
from banditgrid.plots.reading import at_one_step, intervals_caption
from banditgrid.plots.series import MOST_POINTS, Series, level_layer, line_layers, on_scale
from banditgrid.plots.text import Metric, cells_left_out, number, shortened
from banditgrid.plots.view import View
from banditgrid.store.reading.results import Results

MOST_POINTS_PER_LINE = 500


def draw(results: Results, view: View, metric: Metric, selected: Cells) -> Drawing:
    reading = at_one_step(results, view, metric, selected)
    swept, position = _sweep(reading.cells, view)
    if not swept:
        return intervals.means(reading, metric._replace(log=False), view.width)
    total = len(reading.cells)
    lines = Series.arrange(Cells(results.manifest, reading.cells.numbers, swept), view.facet)
    reading, position = reading[lines.shown], position[lines.shown]

    line = lines.panel * len(lines.series_labels) + lines.series
    keep = np.isnan(position)
    for code in (codes := np.unique(line)):
        keep[line == code] |= among_few(position[line == code], min(MOST_POINTS_PER_LINE, MOST_POINTS // len(codes)))
    values = np.unique(position[~np.isnan(position)])
    log = is_geometric(values) if view.log is None else view.log
    title = ", ".join(dict.fromkeys(shortened(axes[0]) for axes in swept.values()))
    x = _x_channel(title, values, log)

    columns = {"panel": lines.panel, "series": lines.series, "x": position, **reading.estimate(metric)}
    layers = line_layers(x, metric, np.bincount(line[keep]).max(), "low" in columns)
    caption = f"{metric.title} {reading.occasion()}.{intervals_caption(columns, 'Bands')}"
    if np.isnan(position).any():
        columns["level"] = np.where(np.isnan(position), columns["value"], np.nan)
        layers.append(level_layer(metric, "level"))
        caption += " Dashed: agents without this parameter."
    columns, left_out = on_scale(columns, metric)
    left_out += cells_left_out(int(keep.sum()), total)
    chart = {
        "data": data(**{name: column[keep] for name, column in columns.items()}),
        **lines.chart(layers, view.width),
    }
    return Drawing(chart, caption, selected.shared(), left_out, {"x": view.x, "facet": lines.facet, "log": log})


def _sweep(cells: Cells, view: View) -> tuple[dict[int, list[str]], NDArray[np.float64]]:
    """Each agent's axis (the one asked for, or its widest) followed by those zipped to it; and each cell's value."""
    swept, position = {}, np.full(len(cells), np.nan)
    axes = [view.x] if view.x else _candidates(cells, view.facet)
    for agent, own, place in cells.by_agent():
        if sizes := {name: size for name in axes if (size := len(own.values(name)))}:
            axis = max(sizes, key=sizes.__getitem__)
            free = own.beside(axis)
            swept[agent] = [axis, *(name for name in own.varying_axes if name != axis and name not in free)]
            position[place] = own.column(axis)
    return swept, position


def _candidates(cells: Cells, facet: str | None) -> list[str]:
    """The widest axis if all agents have it. If not, those that tell agents apart: no two meanings for one axis."""
    axes = [name for name in cells.varying_axes if name != facet]
    widest = sorted(axes, key=lambda name: -len(cells.values(name)))[:1]
    common = cells.common_axes
    return widest if set(widest) <= set(common) else [name for name in axes if name not in common]


def _x_channel(title: str, values: NDArray[np.float64], log: bool) -> Chart:
    scale: Chart = {"zero": False, "nice": False, "padding": 12}
    axis: Chart = {"grid": False, "tickCount": 6}
    if log:
        if (values <= 0).any():
            raise QueryError(f"a logarithmic axis cannot show {number(values[0])}; filter it out, or turn `log` off")
        scale["type"] = "log"
        powers = np.log2(values)
        if np.allclose(powers, powers.round(), rtol=0, atol=1e-9) and np.abs(powers).max(initial=0) <= 16:
            fraction = "datum.value < 1 ? '1/' + round(1 / datum.value) : round(datum.value)"
            axis = {"grid": False, "values": values.tolist(), "labelExpr": fraction, "labelOverlap": True}
        elif len(values) <= 10:
            axis = {"grid": False, "values": values.tolist(), "format": ".3~g", "labelOverlap": True}
    return measure("x", title=literal(title), scale=scale, axis=axis)
