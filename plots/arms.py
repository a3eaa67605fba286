"""One run's arms: what each would have paid, its true mean, and the pulls that the agent made."""

import numpy as np
from numpy.typing import NDArray

from banditgrid.core.replay import Replay
from banditgrid.plots.cells import Cells, Indices, spread
from banditgrid.plots.chart import INK, MARGIN, Chart, Drawing, data, look_up, measure, series_channel
from banditgrid.plots.text import counted
from banditgrid.plots.view import View
from banditgrid.store.results import Results

Floats = NDArray[np.float64]

MOST_STEPS = 1_000
MOST_ARMS = 12
MOST_LEVELS = 25  # rewards that take no more values than this are drawn as bars
HALF_WIDTH = 0.42
GREY = "#cbd2d9"


def draw(results: Results, view: View, metric: str, selected: Cells) -> Drawing:
    run, total_steps = view.run, int(results.plan.steps[-1])
    cell = selected.query(0, selected.dimensions)
    arm_count = results.replay(run, cell["agent"], cell["filters"], 1).true_means.shape[1]
    steps = max(1, min(total_steps, MOST_STEPS, results.limits.replay_numbers // (4 * arm_count + 2)))
    game = results.replay(run, cell["agent"], cell["filters"], steps)
    arms = _telling_arms(game)

    width = view.width - MARGIN
    chart = _distributions(game, arms, width)
    caption = (
        f"Run {run}. Grey: what each arm would have paid, over {counted(steps, 'step')}. "
        "Black line: its true mean. Dots: the pulls, from left to right in time."
    )
    if np.ptp(game.true_means, axis=0).any():
        chart = {"vconcat": [chart, _means_by_step(game, arms, width)], "spacing": 24}
        chart["resolve"] = {"scale": {"color": "independent"}}
        caption += " The means change, so the lines are their averages; below, they are shown by step."

    left_out = []
    if len(selected) > 1:
        left_out.append(f"Shows the first of {len(selected):,} cells; filters choose another.")
    if steps < total_steps:
        left_out.append(f"Shows the first {steps:,} of {total_steps:,} steps.")
    if len(arms) < arm_count:
        left_out.append(f"Shows {len(arms)} of {arm_count:,} arms: the best, and those pulled most.")
    return Drawing(chart, caption, selected[:1].shared(), left_out, {"run": run})


def _telling_arms(game: Replay) -> Indices:
    rank = np.bincount(game.pulls, minlength=game.true_means.shape[1])
    rank[game.true_means.mean(axis=0).argmax()] = len(game.pulls) + 1
    return np.sort(np.argsort(-rank, kind="stable")[:MOST_ARMS])


def _distributions(game: Replay, arms: Indices, width: int) -> Chart:
    steps, places = len(game.pulls), np.arange(len(arms))
    counts = [int((game.pulls == arm).sum()) for arm in arms]
    labels = [[str(arm), f"{count:,}"] for arm, count in zip(arms, counts, strict=True)]
    axis = {"values": places.tolist(), "labelExpr": look_up(labels), "grid": False, "labelLineHeight": 15}
    scale = {"domain": [-0.5, len(arms) - 0.5], "nice": False}
    x = measure("x", title="Arm, and how often it was pulled", scale=scale, axis=axis)
    y = measure("reward", title="Reward", scale={"zero": False, "nice": False, "padding": 14}, axis={"tickCount": 6})
    across = {"x": x, "x2": {"field": "x2"}, "y": y}

    layers = [_shape(place, game.payouts[:, arm], across) for place, arm in enumerate(arms)]
    step = np.flatnonzero(np.isin(game.pulls, arms))
    offset = 1.4 * HALF_WIDTH * ((step + 0.5) / steps - 0.5)
    pulls = data(x=arms.searchsorted(game.pulls[step]) + offset, reward=game.rewards[step], step=step + 1)
    ramp = {"scheme": {"name": "viridis", "extent": [0, 0.85]}}
    colour = measure("step", title="Step of the pull", scale=ramp, legend={"gradientThickness": 10, "format": ",d"})
    dot = {"type": "circle", "size": 12, "opacity": 0.8}
    layers.append({"data": pulls, "mark": dot, "encoding": {"x": x, "y": y, "color": colour}})
    means = data(x=places - HALF_WIDTH, x2=places + HALF_WIDTH, reward=game.true_means[:, arms].mean(axis=0))
    layers.append({"data": means, "mark": {"type": "rule", "color": INK, "strokeWidth": 2}, "encoding": across})
    return {"width": min(width, 200 * len(arms)), "height": 340, "layer": layers}


def _shape(place: int, payouts: Floats, encoding: Chart) -> Chart:
    """Bars as wide as each reward's share, or a violin if the rewards hardly repeat."""
    rewards, counts = np.unique(payouts, return_counts=True)
    if len(rewards) <= MOST_LEVELS:
        half = HALF_WIDTH * counts / counts.sum()
        mark: Chart = {"type": "rule", "color": GREY, "strokeWidth": 20 if len(rewards) <= 4 else 9}
    else:
        rewards = np.linspace(rewards[0], rewards[-1], 80)
        bandwidth = 1.06 * payouts.std() * len(payouts) ** -0.2  # Silverman's rule
        density = np.exp(-0.5 * ((rewards[:, None] - payouts) / bandwidth) ** 2).sum(axis=1)
        half = HALF_WIDTH * density / density.max()
        mark = {"type": "area", "color": GREY, "orient": "horizontal"}
    return {"data": data(x=place - half, x2=place + half, reward=rewards), "mark": mark, "encoding": encoding}


def _means_by_step(game: Replay, arms: Indices, width: int) -> Chart:
    step = spread(len(game.pulls), 500)
    series, at = (np.ravel(index) for index in np.meshgrid(np.arange(len(arms)), step))
    return {
        "data": data(series=series, step=at + 1, mean=game.true_means[at, arms[series]]),
        "width": width,
        "height": 180,
        "mark": {"type": "line", "strokeWidth": 1.5},
        "encoding": {
            "x": measure("step", title="Step", scale={"nice": False}, axis={"grid": False, "tickCount": 5}),
            "y": measure("mean", title="True mean", scale={"zero": False}, axis={"tickCount": 4}),
            "color": series_channel([f"arm {arm}" for arm in arms], width),
        },
    }
