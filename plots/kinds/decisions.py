"""Designs that end in a decision: side by side, and their power."""

from dataclasses import replace

import numpy as np

from banditgrid.plots.cells import AGENT, Cells, spread
from banditgrid.plots.chart import INK, PALETTE, Chart, Drawing, balanced, data, in_rows, look_up, measure
from banditgrid.plots.kinds import curves, study
from banditgrid.plots.reading import Reading, intervals_caption, metric_columns, metrics_of
from banditgrid.plots.text import Metric, brief, cells_left_out
from banditgrid.plots.view import View
from banditgrid.store.reading.results import Results

MOST_ROWS = 40
NARROWEST_PANEL = 105
PANEL_GAP = 14
LABEL_ROOM = 48  # for the number after the longest bar

_MEASURES = ("correct", "wrong", "size", "regret")


def designs(results: Results, view: View, metric: Metric, selected: Cells) -> Drawing:
    metrics = [metrics_of(results.manifest, "summary")[name] for name in _MEASURES]
    pieces = results.select("summary", None, view.filters, selected.numbers)
    whole = Reading.of(results, "summary", pieces, [name for one in metrics for name in metric_columns(one)])
    order = whole.cells.agent_last
    reading = whole[whole.cells.groups(order).argsort()[spread(len(whole.cells), MOST_ROWS)]]
    labels, count = reading.cells.labels(order or [AGENT]), len(reading.cells)

    estimates = [reading.estimate(one) for one in metrics]
    columns = {name: np.concatenate([one[name] for one in estimates]) for name in ("value", "low", "high")}
    longest = [np.nanmax([one["value"], one["high"]]) or 1 for one in estimates]
    longest[:2] = 1, max(longest[1], 0.1)  # so that a small risk looks small
    texts = [
        brief(value, one.is_share) for one, found in zip(metrics, estimates, strict=True) for value in found["value"]
    ]
    rows = data(
        **columns,
        scale=np.repeat(longest, count),
        row=np.tile(np.arange(count), len(metrics)),
        panel=np.arange(len(metrics)).repeat(count),
        series=np.tile(reading.cells.groups([AGENT]) % (len(PALETTE) - 2), len(metrics)),
        text=np.arange(len(texts)),
    )
    caption = (
        f"Means over {reading.basis()}. Regret is the reward lost on the way.{intervals_caption(columns, 'Lines')}"
    )
    left_out = cells_left_out(count, len(whole.cells))
    chart = _bars(labels, [one.title for one in metrics], texts, view.width)
    return Drawing({"data": rows, **chart}, caption, reading.cells.shared(), left_out)


def _bars(labels: list[str], titles: list[str], texts: list[str], width: int) -> Chart:
    """A panel for each of `titles`, in which the longest bar is `scale`, and each has its number beside it."""
    panel = in_rows(labels, [], width)
    room = panel["width"] + 20 + PANEL_GAP
    columns = balanced(len(titles), room // (NARROWEST_PANEL + PANEL_GAP))
    side = room // columns - PANEL_GAP

    def x(field: str) -> Chart:
        return measure(f"{field}_at", axis=None, scale={"domain": [0, side / (side - LABEL_ROOM)]})

    colour = {"field": "series", "type": "ordinal", "scale": {"range": PALETTE}, "legend": None}
    layers = [
        {"mark": {"type": "bar", "height": 14, "opacity": 0.75}, "encoding": {"x": x("value"), "color": colour}},
        {"mark": {"type": "rule", "color": INK}, "encoding": {"x": x("low"), "x2": {"field": "high_at"}}},
        {
            "mark": {"type": "text", "align": "left", "dx": 4, "color": INK, "fontSize": 11},
            "encoding": {"x": x("end"), "text": {"field": "label"}},
        },
    ]
    places = {name: f"datum.{name} == null ? null : datum.{name} / datum.scale" for name in ("value", "low", "high")}
    places["end"] = "max(datum.value, datum.high) / datum.scale"
    header = {"title": None, "labelExpr": look_up(titles), "labelAnchor": "start", "labelFontWeight": "bold"}
    return {
        "transform": [
            *({"calculate": formula, "as": f"{name}_at"} for name, formula in places.items()),
            {"calculate": look_up(texts, "datum.text"), "as": "label"},
        ],
        "facet": {"field": "panel", "type": "ordinal", "header": header | {"labelLimit": side + PANEL_GAP}},
        "columns": columns,
        "spacing": PANEL_GAP,
        "spec": in_rows(labels, layers, width, least_height=22) | {"width": side},
    }


def power(results: Results, view: View, metric: Metric, selected: Cells) -> Drawing:
    """Against an axis, such as the effect or the steps; and if none varies, against time."""
    draw = study.draw if view.x or selected.varying_axes else curves.draw
    drawing = draw(results, view, metric._replace(title="Power", domain=(0, 1)), selected)
    return replace(drawing, caption=f"{drawing.caption} Power is the share of runs that find the right winner.")
