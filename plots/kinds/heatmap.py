"""Heat maps: a metric over two axes, with a panel for each value of whatever else varies."""

import math

import numpy as np
from numpy.typing import NDArray

from banditgrid.core.errors import QueryError
from banditgrid.core.spec.domains import Ints
from banditgrid.plots.cells import Cells, among_few, firsts
from banditgrid.plots.chart import (
    CHARACTER_WIDTH,
    GREY,
    Chart,
    Drawing,
    data,
    in_panels,
    literal,
    look_up,
    measure,
    panel_layout,
)
from banditgrid.plots.reading import at_one_step
from banditgrid.plots.text import Metric, shortened
from banditgrid.plots.view import View, check_choice
from banditgrid.store.reading.results import Results

MOST_CELLS = 60_000
MOST_VALUES = 400  # along one side, where each still gets a pixel
MOST_PANELS = 20
NARROWEST_PANEL = 110
LARGEST_PANEL = 440


def widest_axes(cells: Cells, x: str | None = None, y: str | None = None) -> tuple[str, str] | None:
    """The two axes with the most values that vary apart from each other, unless they are given."""
    axes = sorted(cells.varying_axes, key=lambda name: -len(cells.values(name)))
    for first in [given] if (given := x or y) else axes:
        having = cells[~np.isnan(cells.column(first))]
        free = having.beside(first) if len(having) else []
        second = y if x and y else next((name for name in axes if name in free), None)
        if second is not None:
            in_order = cells.dimensions.index(first) < cells.dimensions.index(second)
            return (first, second) if x or (in_order and not y) else (second, first)
    return None


def draw(results: Results, view: View, metric: Metric, selected: Cells) -> Drawing:
    x, y = _axes(selected, view)
    # Laid out for all of the chosen cells, so those that are unfinished or fail a filter on a metric leave gaps.
    cells, left_out = _shown(selected, x, y, view.facet)
    reading = at_one_step(results, view, metric, cells)
    across = cells.beside(x, y)
    panels = cells.groups(across)
    labels = cells.labels(across, firsts(panels))
    columns, side = panel_layout(len(labels), view.width, NARROWEST_PANEL)
    rows = data(
        x=reading.cells.column(x),
        y=reading.cells.column(y),
        panel=panels[cells.numbers.searchsorted(reading.cells.numbers)],
        value=reading.estimate(metric)["value"],
    )
    chart = {"data": rows, **in_panels(_panel(cells, x, y, metric, min(side, LARGEST_PANEL)), labels, columns)}
    fixed = [name for name in cells.dimensions if name not in (x, y) and (name in across or name not in cells.varying)]
    chosen = {"x": x, "y": y, "facet": view.facet, "panels": [cells.query(first, fixed) for first in firsts(panels)]}
    return Drawing(chart, f"{metric.title} {reading.occasion()}.", cells.shared(), left_out, chosen)


def _shown(cells: Cells, x: str, y: str, facet: str | None) -> tuple[Cells, list[str]]:
    """The cells that get a tile, and notes on those that do not."""
    left_out = []
    has_both = ~np.isnan(cells.column(x) + cells.column(y))
    if not has_both.any():
        raise QueryError(f"none of these cells has both of the axes {x!r} and {y!r}")
    if not has_both.all():
        cells = cells[has_both]
        left_out.append(f"Leaves out the agents that lack {shortened(x)} or {shortened(y)}.")
    if facet and (others := cells.beside(x, y, facet)):
        cells = cells[cells.groups(others) == 0]
        left_out.append(f"Holds {cells.labels(others, [0])[0]}; filters choose other values.")
    if (panels := cells.groups(cells.beside(x, y))).max() >= MOST_PANELS:
        cells = cells[among_few(panels, MOST_PANELS)]
        left_out.append(f"Shows {MOST_PANELS} of {panels.max() + 1:,} panels, evenly spaced; filters choose others.")
    if not (keep := _legible(cells, x, y)).all():
        cells = cells[keep]
        left_out.append(f"Shows {keep.sum():,} of {len(keep):,} cells, at evenly spaced values; filters zoom in.")
    return cells, left_out


def _axes(cells: Cells, view: View) -> tuple[str, str]:
    axes = widest_axes(cells, view.x, view.y)
    if axes is None or axes[0] == axes[1]:
        raise QueryError("a heat map needs two axes that vary apart from each other, and these cells have no such pair")
    if view.facet:
        check_choice("facet", view.facet, [name for name in cells.dimensions if name not in axes])
    return axes


def _legible(cells: Cells, x: str, y: str) -> NDArray[np.bool_]:
    """Which cells stay when the longer sides are thinned until the map is within its bounds."""
    most = MOST_VALUES
    while (keep := among_few(cells.levels(x)[1], most) & among_few(cells.levels(y)[1], most)).sum() > MOST_CELLS:
        most = min(most - 1, int(most * math.sqrt(MOST_CELLS / keep.sum())))
    return keep


def _panel(cells: Cells, x: str, y: str, metric: Metric, side: int) -> Chart:
    legend = {"tickCount": 5, **({"format": "~%"} if metric.is_share else {})}
    return {
        "width": side,
        "height": side,
        "view": {"stroke": GREY},
        # Tiles overlap a little, or the background would show through wherever an edge splits a pixel.
        "mark": {
            "type": "rect",
            "width": side / len(cells.values(x)) + 0.7,
            "height": side / len(cells.values(y)) + 0.7,
        },
        "encoding": {
            "x": _side("x", cells, x, side),
            "y": _side("y", cells, y, side),
            "color": measure("value", title=metric.title, scale={"scheme": "viridis", "nice": 5}, legend=legend),
        },
    }


def _side(field: str, cells: Cells, axis: str, side: int) -> Chart:
    """Values get equal room, however they are spaced."""
    values = cells.values(axis).tolist()
    labels = [cells.value_label(axis, value) for value in values]
    ticks = _ticks(labels, side, is_across=field == "x")
    tick_values = [values[place] for place in ticks]
    texts = look_up((labels[place] for place in ticks), f"indexof({tick_values}, datum.value)")
    return {
        "field": field,
        "type": "ordinal",
        "title": literal(shortened(axis)),
        "scale": {"domain": values if field == "x" else values[::-1]},
        "axis": {"values": tick_values, "labelExpr": texts, "labelAngle": 0, "labelOverlap": True, "domain": False},
    }


def _ticks(labels: list[str], side: int, is_across: bool) -> Ints:
    """Which values get a label: all if they fit, and otherwise some of the roundest, at equal strides."""

    def room(places: Ints) -> int:
        return max(2, int(side // (CHARACTER_WIDTH * max(len(labels[at]) for at in places) + 10 if is_across else 22)))

    places = np.arange(len(labels))
    if len(places) > room(places):
        digits = np.array([len(label.rstrip("0")) for label in labels])
        places = np.flatnonzero(digits <= np.sort(digits)[:3].max())
    strides = range(math.ceil(len(places) / room(places)), len(places) + 1)
    return places[:: next((stride for stride in strides[:2] if (len(places) - 1) % stride == 0), strides[0])]
