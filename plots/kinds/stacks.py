"""Parts of a whole over time, with a panel for each cell: how runs end, and where the pulls go."""

import numpy as np

from banditgrid.core.spec.domains import Floats
from banditgrid.plots.cells import Cells, spread
from banditgrid.plots.chart import GREY, PALETTE, Drawing, data, in_panels, measure, panel_layout, series_channel
from banditgrid.plots.kinds.arms import arm_names
from banditgrid.plots.reading import Reading, chosen_steps, read_over_time, thinned
from banditgrid.plots.text import Metric, cells_left_out, steps_left_out
from banditgrid.plots.units import in_units, time_channel, unit_of
from banditgrid.plots.view import View
from banditgrid.store.reading.results import Results

MOST_PANELS = 24
MOST_STEPS = 100
NARROWEST_PANEL = 130

_ENDINGS = {"right winner": PALETTE[0], "wrong winner": PALETTE[1], "no winner": "#7b8794", "still going": "#e4e9ee"}


def endings(results: Results, view: View, metric: Metric, selected: Cells) -> Drawing:
    reading, left_out = _read(results, view, "curves", selected, ["runs", "correct", "wrong", "stopped"])
    correct, wrong, stopped = (reading.columns[name] for name in ("correct", "wrong", "stopped"))
    ended = np.where(reading.columns["step"] == reading.cells.last_steps, 1, stopped)
    parts = np.stack([correct, wrong, np.maximum(ended - correct - wrong, 0), 1 - ended], axis=1)
    caption = f"How the runs have ended by each {unit_of(results.manifest)}; {reading.basis()}."
    return _stacked(reading, parts, list(_ENDINGS), list(_ENDINGS.values()), "Runs", caption, left_out, view.width)


def shares(results: Results, view: View, metric: Metric, selected: Cells) -> Drawing:
    reading, left_out = _read(results, view, "shares", selected, ["arm", "share"])
    arm, share = reading.columns["arm"], reading.columns["share"]
    totals = np.bincount(arm, share)
    own = np.sort(np.argsort(-totals, kind="stable")[: len(PALETTE) - 1])
    names, colours = arm_names(results, reading.cells[[arm.argmax()]]), PALETTE[: len(own)]
    labels = [names[one] for one in own]
    if len(own) < len(totals):
        labels, colours = [*labels, f"{len(totals) - len(own):,} more"], [*colours, GREY]
    parts = np.zeros(((arm == 0).sum(), len(labels)))
    np.add.at(parts, (np.cumsum(arm == 0) - 1, np.where(np.isin(arm, own), own.searchsorted(arm), -1)), share)
    caption = f"Each arm's share of the pulls by {unit_of(results.manifest)}, averaged over the runs."
    if "stopped" in results.manifest.tables["curves"].values:
        caption += " Once a run has stopped, all go to the arm that it chose."
    return _stacked(reading[arm == 0], parts, labels, colours, "Share of pulls", caption, left_out, view.width)


def _read(results: Results, view: View, table: str, selected: Cells, names: list[str]) -> tuple[Reading, list[str]]:
    cells, recorded = selected[spread(len(selected), MOST_PANELS)], chosen_steps(results, view)
    steps = thinned(recorded, MOST_STEPS, log=False)
    left_out = cells_left_out(len(cells), len(selected))
    left_out += steps_left_out(len(steps), len(recorded))
    return read_over_time(results, view, table, cells, steps, ["step", *names]), left_out


def _stacked(
    reading: Reading,
    parts: Floats,
    labels: list[str],
    colours: list[str],
    title: str,
    caption: str,
    left_out: list[str],
    width: int,
) -> Drawing:
    """`parts` are [row, label]. Each row fills the time since the row before."""
    cells = reading.cells
    order = cells.agent_last
    panel, times = cells.groups(order), in_units(cells, reading.columns["step"])
    starts = np.flatnonzero(np.diff(cells.numbers, prepend=-1))
    # A first row reaches back as far as the second does, which is to 0 unless a filter has cut the steps short.
    lead = np.diff(times, append=times[-1])[starts]
    opening = np.where((lead > 0) & (reading.columns["place"][starts] > 0), np.maximum(times[starts] - lead, 0), 0)
    panel, times, parts = np.r_[panel[starts], panel], np.r_[opening, times], np.r_[parts[starts], parts]

    top, count = parts.cumsum(axis=1), len(labels)
    rows = data(
        panel=panel.repeat(count),
        step=times.repeat(count),
        series=np.tile(np.arange(count), len(parts)),
        bottom=(top - parts).ravel(),
        top=top.ravel(),
    )
    panel_labels = cells.labels(order, starts[panel[: len(starts)].argsort()])
    columns, panel_width = panel_layout(len(panel_labels), width, NARROWEST_PANEL, len(cells.values("agent")))
    colour = series_channel(labels, width - 70) | {"scale": {"range": colours}}
    colour["legend"] |= {"symbolType": "square", "symbolStrokeWidth": 0}
    y = measure(
        "bottom", title=title, scale={"domain": [0, 1]}, axis={"format": "~%", "values": [0, 0.25, 0.5, 0.75, 1]}
    )
    area = {
        "width": panel_width,
        "height": min(300, max(100, int(0.55 * panel_width))),
        "mark": {"type": "area", "interpolate": "step-before"},
        "encoding": {"x": time_channel(cells.manifest, times), "y": y, "y2": {"field": "top"}, "color": colour},
    }
    return Drawing({"data": rows, **in_panels(area, panel_labels, columns)}, caption, cells.shared(), left_out)
