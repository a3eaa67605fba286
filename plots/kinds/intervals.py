"""Plots with a row per cell: the spread of regret, paired differences, and plain means."""

import numpy as np

from banditgrid.plots.cells import Cells, spread
from banditgrid.plots.chart import INK, PALETTE, Chart, Drawing, data, in_rows, look_up, measure, metric_channel
from banditgrid.plots.reading import Columns, Reading, intervals_caption
from banditgrid.plots.text import Metric, brief, cells_left_out, counted, shortened
from banditgrid.plots.view import View
from banditgrid.store.reading.results import Results

MOST_ROWS = 40
_NUMBER_ROOM = 40

# What stands for each part of regret's spread: its label, its colour and its shape in the legend.
_SPREAD = [
    ("5th to 95th percentile", "#a6d3ee", "square"),
    ("median", PALETTE[0], "M-.25,-1h.5v2h-.5z"),
    ("mean", PALETTE[1], "diamond"),
    ("99th percentile", INK, "circle"),
]


def regret(results: Results, view: View, metric: Metric, selected: Cells) -> Drawing:
    fields = {"p5": "regret_p5", "p50": "regret_p50", "p95": "regret_p95", "p99": "regret_p99", "mean": "regret"}
    pieces = results.select("summary", None, view.filters, selected.numbers)
    reading = Reading.of(results, "summary", pieces, ["step", "runs", *fields.values()])
    labels, colours, shapes = map(list, zip(*_SPREAD, strict=True))
    legend = {"title": None, "columns": 4 if view.width >= 680 else 2 if view.width >= 480 else 1}

    def part(index: int, mark: Chart, field: str, **more: Chart) -> Chart:
        keys = {
            channel: {"field": "part", "scale": {"domain": labels, "range": range}, "legend": legend}
            for channel, range in {"color": colours, "shape": shapes}.items()
            if channel == "color" or mark["type"] == "point"
        }
        return {
            "transform": [{"calculate": repr(labels[index]), "as": "part"}],
            "mark": mark,
            "encoding": {"x": measure(field, title="Regret", axis={"tickCount": 6}), **keys, **more},
        }

    point = {"type": "point", "filled": True, "opacity": 1}
    tail = {"x": measure("p95", title="Regret"), "x2": {"field": "p99"}}
    layers = [
        {"mark": {"type": "rule", "color": INK}, "encoding": tail},
        part(0, {"type": "bar", "height": 14}, "p5", x2={"field": "p95"}),
        part(1, {**point, "size": 200}, "p50"),
        part(2, {**point, "size": 80}, "mean"),
        part(3, {**point, "size": 40}, "p99"),
    ]
    columns = {field: reading.columns[name] for field, name in fields.items()}
    return _rows(reading.cells, columns, layers, f"Spread of regret among runs {reading.occasion()}.", view.width)


def comparison(results: Results, view: View, metric: Metric, selected: Cells) -> Drawing:
    pieces = results.select("comparison", None, [f"metric=={metric.name}", *view.filters], selected.numbers)
    reading = Reading.of(results, "comparison", pieces, ["difference", "low", "high"])
    baseline = shortened(str(results.manifest.baseline))
    title = results.manifest.tables["summary"].values[metric.name].title  # differences stay in steps
    columns = {"value": reading.columns["difference"]}
    if not results.manifest.exact:
        columns |= {end: reading.columns[end] for end in ("low", "high")}
    x = metric_channel(metric) | {
        "title": f"{title}: difference from {baseline}",
        "scale": {"zero": True, "padding": 10},
    }
    zero = {"data": {"values": [{}]}, "mark": {"type": "rule", "color": INK}, "encoding": {"x": {"datum": 0}}}
    last = reading.cells.last_steps
    caption = (
        f"Paired differences from {baseline} {'at the end' if np.ptp(last) else 'after ' + counted(last[0], 'step')}."
    )
    return _estimates(reading.cells, columns, metric, x, caption, view.width, zero)


def means(reading: Reading, metric: Metric, width: int) -> Drawing:
    """What is left of a parameter study when no parameter varies."""
    x = metric_channel(metric) | {"scale": {"zero": False, "padding": 10}}
    return _estimates(
        reading.cells, reading.estimate(metric), metric, x, f"{metric.title} {reading.occasion()}.", width
    )


def _estimates(
    cells: Cells, columns: Columns, metric: Metric, x: Chart, caption: str, width: int, *under: Chart
) -> Drawing:
    """Each as a dot, with its number at the right edge."""
    dot = {"mark": {"type": "circle", "color": PALETTE[0], "size": 45, "opacity": 1}, "encoding": {"x": x}}
    texts = [brief(value, metric.is_share) for value in columns["value"][spread(len(cells), MOST_ROWS)]]
    number = {
        "transform": [{"calculate": look_up(texts, "datum.row"), "as": "number"}],
        "mark": {"type": "text", "align": "right", "x": {"expr": f"width + {_NUMBER_ROOM}"}, "color": INK},
        "encoding": {"text": {"field": "number"}},
    }
    layers = [*under, dot, number]
    if "low" in columns:
        ends = {"x": x | {"field": "low"}, "x2": {"field": "high"}}
        layers.append({"mark": {"type": "rule", "color": PALETTE[0], "strokeWidth": 2}, "encoding": ends})
    return _rows(cells, columns, layers, caption + intervals_caption(columns, "Bars"), width - _NUMBER_ROOM)


def _rows(cells: Cells, columns: Columns, layers: list[Chart], caption: str, width: int) -> Drawing:
    shown = spread(len(cells), MOST_ROWS)
    labels = cells.labels(cells.varying or cells.dimensions, shown)
    rows = data(row=np.arange(len(shown)), **{name: column[shown] for name, column in columns.items()})
    left_out = cells_left_out(len(shown), len(cells))
    return Drawing({"data": rows, **in_rows(labels, layers, width)}, caption, cells.shared(), left_out)
