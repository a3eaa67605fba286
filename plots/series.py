"""Sharing cells out among panels and colours, with no more of either than can be told apart."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from banditgrid.core.errors import QueryError
from banditgrid.core.spec.domains import Ints
from banditgrid.plots.cells import AGENT, Cells, among_few, firsts
from banditgrid.plots.chart import PALETTE, Chart, in_panels, metric_channel, panel_layout, series_channel
from banditgrid.plots.reading import Columns
from banditgrid.plots.text import Metric, counted

MOST_PANELS = 12
MOST_ORDERED_SERIES = 12  # along one axis, where a ramp of colours has a meaning
MOST_POINTS = 24_000
FEW_POINTS = 30  # few enough on a line to mark each
NARROWEST_PANEL = 190
_HEIGHTS = ("value", "low", "high", "level", "ceiling", "bound")


@dataclass(frozen=True)
class Series:
    """Which cells are shown, and the panel and colour of each."""

    shown: Ints
    panel: Ints
    series: Ints
    panel_labels: list[str]
    series_labels: list[str]
    facet: str | None

    @classmethod
    def arrange(cls, cells: Cells, facet: str | None) -> "Series":
        """Cells that look alike share a line. Panels are used unasked only if every line then fits."""
        if facet is None and not _fits(cells, []):
            # Agents are best compared within a panel, which takes an axis that they all have.
            common = [name for name in cells.common_axes if name in cells.varying]
            facet = next((name for name in [*common, *cells.varying] if _fits(cells, [name])), None)
        within = cells.beside(facet) if facet else cells.varying
        across = [name for name in cells.varying if name not in within]
        panels, lines = cells.groups(across), cells.groups(within)
        shown = among_few(panels, MOST_PANELS)
        for panel in np.unique(panels[shown]):
            members = panels == panel
            shown[members] = among_few(lines[members], _most_series(cells[members]))
        cells = cells[shown]
        panels, lines = cells.groups(across), cells.groups(within)
        panel_labels, series_labels = cells.labels(across, firsts(panels)), cells.labels(within, firsts(lines))
        return cls(np.flatnonzero(shown), panels, lines, panel_labels, series_labels, facet)

    def chart(self, layers: Sequence[Chart], width: int) -> Chart:
        """`layers` in every panel, coloured by series."""
        columns, panel_width = panel_layout(len(self.panel_labels), width, NARROWEST_PANEL)
        most = max(len(np.unique(self.series[self.panel == panel])) for panel in range(len(self.panel_labels)))
        own_legends = len(self.series_labels) > max(most, len(PALETTE))
        colour = series_channel(self.series_labels, panel_width if own_legends else width - 70, most)
        height = min(380, max(150, int(0.55 * panel_width)))
        panel = {"width": panel_width, "height": height, "encoding": {"color": colour}, "layer": list(layers)}
        chart = in_panels(panel, self.panel_labels, columns)
        if own_legends:
            chart["resolve"] = {"scale": {"color": "independent"}, "axis": {"x": "independent"}}
        return chart


def line_layers(x: Chart, metric: Metric, points: int, banded: bool) -> list[Chart]:
    """Lines through `value`, over bands from `low` to `high`."""
    band = {"x": x, "y": metric_channel(metric, "low"), "y2": {"field": "high"}}
    line = {"x": x, "y": metric_channel(metric)}
    layers = [{"mark": {"type": "area", "opacity": 0.2}, "encoding": band}] if banded else []
    layers.append(
        {"mark": {"type": "line", "strokeWidth": 1.5, "strokeJoin": "round", "strokeCap": "round"}, "encoding": line}
    )
    if points <= FEW_POINTS:
        layers.append({"mark": {"type": "circle", "size": 28, "opacity": 1}, "encoding": line})
    return layers


def level_layer(metric: Metric, field: str) -> Chart:
    """A dashed level for each row that has `field`."""
    return {"mark": {"type": "rule", "strokeDash": [5, 4]}, "encoding": {"y": metric_channel(metric, field)}}


def on_scale(columns: Columns, metric: Metric) -> tuple[Columns, list[str]]:
    """The columns with only what the metric's scale can show, and a note if a value is lost."""
    if not metric.log:
        return columns, []
    if not (columns["value"] > 0).any():
        raise QueryError(f"a logarithmic axis cannot show {metric.name}, which is never above 0; turn `log_y` off")
    heights = {name: np.where(columns[name] > 0, columns[name], np.nan) for name in _HEIGHTS if name in columns}
    if "low" in heights:  # a band that reaches further ends at the axis
        floor = np.nanmin(heights["value"]) / 2
        heights["low"] = np.where(np.isnan(heights["high"]), np.nan, np.maximum(columns["low"], floor))
    lost = int((columns["value"] <= 0).sum())
    return columns | heights, [f"The logarithmic axis leaves out {counted(lost, 'value')} of 0 or less."] * bool(lost)


def _most_series(cells: Cells) -> int:
    is_ordered = cells.varying and AGENT not in cells.varying and not cells.beside(cells.varying[0])
    return MOST_ORDERED_SERIES if is_ordered else len(PALETTE)


def _fits(cells: Cells, facets: list[str]) -> bool:
    panels = cells.groups(facets)
    if panels.max() >= MOST_PANELS:
        return False
    members = (cells[panels == panel] for panel in range(panels.max() + 1))
    return all(some.groups(some.varying).max() < _most_series(some) for some in members)
