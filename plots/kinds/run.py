"""One run over time: what the agent made of each arm, and how likely it was to pull it."""

import numpy as np

from banditgrid.core.kernel.transcript import Replay
from banditgrid.plots.cells import Cells
from banditgrid.plots.chart import MARGIN, PALETTE, Drawing, data, metric_channel, series_channel
from banditgrid.plots.kinds.arms import arm_names, arms_to_show, replayed
from banditgrid.plots.reading import thinned
from banditgrid.plots.text import Metric
from banditgrid.plots.units import in_units, time_channel
from banditgrid.plots.view import View
from banditgrid.store.reading.results import Results

MOST_POINTS = 250

_Q = Metric("q", "Estimate Q", is_share=False)
_CHANCE = Metric("chance", "Probability of a pull", is_share=True, domain=(0, 1))


def draw(results: Results, view: View, metric: Metric, selected: Cells) -> Drawing:
    game, left_out = replayed(results, view, selected)
    every = np.arange(1, len(game.q) + 1) if isinstance(game, Replay) else game.looks
    steps = thinned(every, MOST_POINTS, bool(view.log))
    turns, arms, cell = every.searchsorted(steps), arms_to_show(game, len(PALETTE)), selected[:1]
    if isinstance(game, Replay):
        pulls = results.tried_pulls(int(cell.numbers[0]), view.run, steps)
        chances = np.stack([(pulls == arm).mean(axis=1) for arm in arms], axis=1)
        basis = f"Each probability is the share of {pulls.shape[1]:,} tries of that step."
    else:
        chances, basis = game.shares[turns][:, arms], "The probabilities are the shares of each stretch."
    if len(arms) < game.q.shape[1]:
        left_out.append(f"Shows {len(arms)} of {game.q.shape[1]:,} arms: the best, and those pulled most.")
    if len(steps) < len(every):
        left_out.append(f"Shows {len(steps):,} of {len(every):,} steps.")

    times, top = in_units(cell[np.zeros_like(steps)], steps), chances.cumsum(axis=1)
    rows = data(
        step=times.repeat(len(arms)),
        series=np.tile(np.arange(len(arms)), len(steps)),
        q=game.q[turns][:, arms].ravel(),
        mean=game.true_means[turns][:, arms].ravel(),
        bottom=(top - chances).ravel(),
        top=np.minimum(top, 1).ravel(),
    )
    names, width = arm_names(results, cell), view.width - MARGIN
    x = time_channel(results.manifest, times, bool(view.log))
    across = {"x": x, "color": series_channel([names[arm] for arm in arms], width)}
    estimates = [
        {
            "mark": {"type": "line", "strokeDash": [5, 4], "strokeWidth": 1},
            "encoding": {"y": metric_channel(_Q, "mean")},
        },
        {"mark": {"type": "line", "strokeWidth": 1.5}, "encoding": {"y": metric_channel(_Q, "q")}},
    ]
    shares = {
        "mark": {"type": "area", "interpolate": "step-before"},
        "encoding": {**across, "y": metric_channel(_CHANCE, "bottom"), "y2": {"field": "top"}},
    }
    size = {"width": width, "height": min(260, max(120, width // 3))}
    chart = {"data": rows, "vconcat": [{**size, "encoding": across, "layer": estimates}, size | shares]}
    caption = f"Run {view.run}. Dashed: the true means. {basis}"
    return Drawing(chart, caption, cell.shared(), left_out, {"run": view.run, "log": bool(view.log)})
