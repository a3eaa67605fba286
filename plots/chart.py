"""The Vega-Lite that plots share.

Fields have fixed names and hold numbers. Users' names enter only as titles and as JSON strings in a look-up, so
Vega never reads one as a field's path, a key or an expression.
"""

import json
import math
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from banditgrid.plots.text import Metric

Chart = dict[str, Any]

# Okabe and Ito's colours, which stay apart under every common kind of colour blindness; grey in place of yellow.
PALETTE = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999"]
INK = "#1f2933"
MUTED = "#52606d"
GREY = "#cbd2d9"

MARGIN = 80  # around the plotting area, for the padding and the vertical axis
PANEL_GAP = 22
CHARACTER_WIDTH = 6.2
LINE_HEIGHT = 13
_WIDE_CHARACTER = 0.55  # of the font's size, in DejaVu Sans: the widest that commonly stands in for Helvetica

CONFIG: Chart = {
    "font": "Helvetica, Arial, sans-serif",
    "padding": 10,
    "view": {"stroke": None},
    "mark": {"aria": False},  # the chart's description speaks for its thousands of marks
    "title": {
        "anchor": "start",
        "color": INK,
        "fontSize": 16,
        "offset": 14,
        "subtitleColor": MUTED,
        "subtitleFontSize": 12,
        "subtitleLineHeight": 16,
        "subtitlePadding": 6,
    },
    "axis": {
        "domainColor": "#9aa5b1",
        "gridColor": "#e9edf1",
        "labelColor": MUTED,
        "labelFontSize": 11,
        "labelSeparation": 6,
        "tickColor": "#9aa5b1",
        "titleColor": INK,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titlePadding": 8,
    },
    "legend": {
        "columnPadding": 18,
        "labelColor": INK,
        "labelFontSize": 12,
        "gradientLength": 240,
        "gradientThickness": 10,
        "offset": 12,
        "orient": "bottom",
        "symbolOpacity": 1,
        "titleColor": INK,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
    },
    "header": {"labelColor": INK, "labelFontSize": 12, "labelLineHeight": 14, "labelPadding": 4},
}


@dataclass(frozen=True)
class Drawing:
    """A chart without its heading, and what the heading should say."""

    chart: Chart
    caption: str
    shared: str  # what all of its cells have in common
    left_out: Sequence[str] = ()
    chosen: Mapping[str, Any] = field(default_factory=dict)  # the options that it settled on


def data(**columns: ArrayLike) -> Chart:
    """Inline rows, with null for whatever is not finite."""
    arrays = [np.asarray(column) for column in columns.values()]
    lists = [np.where(np.isfinite(array), array, np.array(None)).tolist() for array in arrays]
    return {"values": [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]}


def measure(name: str, **more: Any) -> Chart:
    return {"field": name, "type": "quantitative", **more}


def metric_channel(metric: Metric, name: str = "value") -> Chart:
    """A position that shows `metric`."""
    axis = {"tickCount": 6, **({"format": "~%"} if metric.is_share else {})}
    scale: Chart = {"domain": list(metric.domain)} if metric.domain else {"zero": False}
    if metric.log:
        scale, axis = {"type": "log", "nice": False, "padding": 6}, {"format": ",~r", **axis}
    return measure(name, title=metric.title, scale=scale, axis=axis)


def literal(text: str) -> str:
    """Vega takes a string that is just `if` or `constructor` for a name, but not with a space, which it never draws."""
    return f"{text} "


def look_up(labels: Iterable[str], code: str = "datum.value") -> str:
    """The expression that turns a code into its label, which may have several lines."""
    lines = json.dumps([[literal(line) for line in label.split("\n")] for label in labels])
    return lines.replace("datum.", r"datum\u002e") + f"[{code}]"  # Vega-Lite rewrites `datum.value` even in a string


def series_channel(labels: Sequence[str], width: float, colours: int | None = None) -> Chart:
    """A colour for each code in `series`. More `colours` than the palette has come from an ordered ramp."""
    longest = CHARACTER_WIDTH * max(map(len, labels)) + 45
    columns = balanced(len(labels), int(width // longest))
    legend = {"title": None, "labelExpr": look_up(labels), "columns": columns, "labelLimit": width - 30}
    ramp = {"scheme": {"name": "viridis", "extent": [0, 0.92]}}
    return {
        "field": "series",
        "type": "ordinal",
        "scale": {"range": PALETTE} if (colours or len(labels)) <= len(PALETTE) else ramp,
        "legend": {**legend, "symbolType": "stroke", "symbolStrokeWidth": 3, "symbolSize": 200}
        if any(labels)
        else None,
    }


def balanced(count: int, most_columns: int) -> int:
    """The fewest columns that need no more rows than `most_columns` would."""
    return math.ceil(count / math.ceil(count / max(1, most_columns)))


def panel_layout(count: int, width: float, narrowest: int, in_row: int = 1) -> tuple[int, int]:
    """How many panels go side by side, and how wide each is. So many are kept `in_row`, if they fit."""
    room = width - MARGIN + PANEL_GAP
    most = int(room // (narrowest + PANEL_GAP))
    columns = in_row if 1 < in_row <= most else balanced(count, most)
    return columns, int(room / columns - PANEL_GAP)


def in_panels(panel: Chart, labels: Sequence[str], columns: int) -> Chart:
    """`panel` once for each code in the field `panel`."""
    if len(labels) == 1:
        return panel
    room = panel["width"] + PANEL_GAP - 8
    header = {"title": None, "labelExpr": look_up(_broken(label, room) for label in labels), "labelLimit": room}
    return {
        "facet": {"field": "panel", "type": "ordinal", "header": header},
        "columns": columns,
        "spacing": PANEL_GAP,
        "spec": panel,
        # A shared axis would dangle under the gap in a last row that is not full.
        "resolve": {"axis": {"x": "independent" if len(labels) % columns else "shared"}},
    }


def _broken(label: str, width: float) -> str:
    """A label in lines that fit `width`, broken after its commas if that is enough."""
    lines: list[str] = []
    most = int(width / (_WIDE_CHARACTER * 12))
    for phrase in re.split("(?<=,) ", label):
        if lines and len(f"{lines[-1]} {phrase}") <= most:
            lines[-1] += f" {phrase}"
        else:
            lines += textwrap.wrap(phrase, most)
    return "\n".join(lines)


def in_rows(labels: Sequence[str], layers: Sequence[Chart], width: int, least_height: int | None = None) -> Chart:
    """A horizontal band for each code in `row`. A long label is broken, since its end is what tells it apart."""
    labels = [_broken(label, 0.5 * width) for label in labels]
    lines = [label.split("\n") for label in labels]
    label_width = _WIDE_CHARACTER * 12 * max(len(line) for own in lines for line in own)
    axis = {
        "title": None,
        "labelExpr": look_up(labels),
        "labelLimit": 0,
        "labelLineHeight": LINE_HEIGHT,
        "labelOffset": {"expr": f"{[LINE_HEIGHT * (1 - len(own)) / 2 for own in lines]}[datum.value]"},
        "labelColor": INK,
        "labelFontSize": 12,
        "labelPadding": 8,
        "ticks": False,
        "domain": False,
    }
    band = {"field": "row", "type": "ordinal", "axis": axis}
    height = max(least_height or (40 if len(labels) <= 6 else 22), LINE_HEIGHT * max(map(len, lines)) + 7)
    return {
        "width": int(width - label_width - 50),
        "height": {"step": height},
        "layer": [
            layer if "data" in layer else layer | {"encoding": {"y": band, **layer["encoding"]}} for layer in layers
        ],
    }


def wrapped(text: str, width: int, font_size: int) -> list[str]:
    return [literal(line) for line in textwrap.wrap(text, int((width - 20) / (_WIDE_CHARACTER * font_size)))]
