"""One run's arms: what each would have paid, its true mean, and the pulls that the agent made."""

import numpy as np

from banditgrid.core.kernel.transcript import AnyReplay, Replay, line_length
from banditgrid.core.results.tables import Coded
from banditgrid.core.spec.domains import Floats, Ints
from banditgrid.plots.cells import Cells, spread
from banditgrid.plots.chart import GREY, INK, MARGIN, Chart, Drawing, data, look_up, measure
from banditgrid.plots.reading import chosen_steps
from banditgrid.plots.text import Metric, counted, shortened
from banditgrid.plots.view import View
from banditgrid.store.reading.results import Results

MOST_STEPS = 100_000
MOST_DOTS = 1_000
MOST_PAYOUTS = 5_000  # that a shape rests on
MOST_MEANS = 100  # along an arm's line
MOST_ARMS = 12
MOST_LEVELS = 25  # rewards that take no more values than this are drawn as bars
HALF_WIDTH = 0.42


def draw(results: Results, view: View, metric: Metric, selected: Cells) -> Drawing:
    game, left_out = replayed(results, view, selected)
    assert isinstance(game, Replay)  # this plot is refused for trials
    arms, (steps, arm_count) = arms_to_show(game, MOST_ARMS), game.true_means.shape
    caption = (
        f"Run {view.run}, over {counted(steps, 'step')}. Grey: what each arm would have paid. "
        "Black line: its true mean. Dots: the pulls. Within each arm, time runs from left to right."
    )
    if len(arms) < arm_count:
        left_out.append(f"Shows {len(arms)} of {arm_count:,} arms: the best, and those pulled most.")
    if steps > MOST_DOTS:
        left_out.append(f"The dots are {MOST_DOTS:,} of the pulls, evenly spaced in time.")
    chart = _distributions(game, arms, view.width - MARGIN)
    return Drawing(chart, caption, selected[:1].shared(), left_out, {"run": view.run})


def replayed(results: Results, view: View, selected: Cells) -> tuple[AnyReplay, list[str]]:
    """The view's run of the first cell, and notes on what that leaves out."""
    cell, left_out = selected.query(0, selected.dimensions), []
    steps = total = int(chosen_steps(results, view)[-1].clip(max=selected.last_steps[0]))
    if "looks" not in results.experiment.spec:
        arms = int(results.manifest.arms(selected.numbers[:1])[0])
        most_features = results.limits.features * bool({"context", "data"} & results.experiment.spec["bandit"].keys())
        steps = max(1, min(total, MOST_STEPS, results.limits.replay_numbers // line_length(arms, most_features)))
    if len(selected) > 1:
        left_out.append(f"Shows the first of {len(selected):,} cells; filters choose another.")
    if steps < total:
        left_out.append(f"Shows the first {steps:,} of {total:,} steps.")
    return results.replay(view.run, cell["agent"], cell["filters"], steps), left_out


def arms_to_show(game: AnyReplay, most: int) -> Ints:
    """The best one, and those pulled most."""
    is_game = isinstance(game, Replay)
    rank = np.bincount(game.pulls.astype(int), minlength=game.q.shape[1]) if is_game else game.pulls.sum(axis=0)
    rank[game.true_means.mean(axis=0).argmax()] = rank.max() + 1
    return np.sort(np.argsort(-rank, kind="stable")[:most])


def arm_names(results: Results, cell: Cells) -> list[str]:
    manifest, arms = results.manifest, np.arange(results.manifest.arms(cell.numbers)[0])
    names = manifest.labels("arms", cell.numbers * manifest.tables["arms"].rows_per_cell + arms).get("name")
    if isinstance(names, Coded):
        return [shortened(names.names[code]) for code in names.codes]
    return [f"arm {arm}" for arm in arms]


def _distributions(game: Replay, arms: Ints, width: int) -> Chart:
    steps, places = len(game.pulls), np.arange(len(arms))
    counts = [int((game.pulls == arm).sum()) for arm in arms]
    labels = [f"{arm}\n{count:,}" for arm, count in zip(arms, counts, strict=True)]
    axis = {"values": places.tolist(), "labelExpr": look_up(labels), "grid": False, "labelLineHeight": 15}
    scale = {"domain": [-0.5, len(arms) - 0.5], "nice": False}
    x = measure("x", title="Arm, and how often it was pulled", scale=scale, axis=axis)
    y = measure("reward", title="Reward", scale={"zero": False, "nice": False, "padding": 14}, axis={"tickCount": 6})
    across = {"x": x, "x2": {"field": "x2"}, "y": y}

    payouts = game.payouts[spread(steps, MOST_PAYOUTS)]
    layers = [_shape(place, payouts[:, arm], across) for place, arm in enumerate(arms)]

    offsets = np.linspace(-HALF_WIDTH, HALF_WIDTH, steps + 2)[1:-1]  # of each step, from an arm's middle
    step = spread(steps, MOST_DOTS)
    step = step[np.isin(game.pulls[step], arms)]
    pulls = data(x=arms.searchsorted(game.pulls[step]) + offsets[step], reward=game.rewards[step], step=step + 1)
    ramp = {"domain": [1, steps], "scheme": {"name": "viridis", "extent": [0, 0.85]}}
    colour = measure("step", title="Step of the pull", scale=ramp, legend={"format": ",d", "values": [1, steps]})
    dot = {"type": "circle", "size": 12, "opacity": 0.8}
    layers.append({"data": pulls, "mark": dot, "encoding": {"x": x, "y": y, "color": colour}})

    along = np.linspace(0, 1, MOST_MEANS if np.ptp(game.true_means, axis=0).any() else 2)
    place, time = places.repeat(len(along)), np.tile(along, len(arms))
    mean = game.true_means[(time * (steps - 1)).round().astype(np.int64), arms[place]]
    means = data(x=place + HALF_WIDTH * (2 * time - 1), reward=mean, arm=arms[place])
    line = {"type": "line", "color": INK, "strokeWidth": 2, "strokeJoin": "round"}
    layers.append({"data": means, "mark": line, "encoding": {"x": x, "y": y, "detail": {"field": "arm"}}})
    return {"width": min(width, 200 * len(arms)), "height": 340, "layer": layers}


def _shape(place: int, payouts: Floats, encoding: Chart) -> Chart:
    """Bars as wide as each reward's share, or a violin if the rewards hardly repeat."""
    rewards, counts = np.unique(payouts, return_counts=True)
    if len(rewards) <= MOST_LEVELS:
        half = HALF_WIDTH * counts / counts.sum()
        mark: Chart = {"type": "rule", "color": GREY, "strokeWidth": 10}
    else:
        rewards = np.linspace(rewards[0], rewards[-1], 80)
        bandwidth = 1.06 * payouts.std() * len(payouts) ** -0.2  # Silverman's rule
        density = np.exp(-0.5 * ((rewards[:, None] - payouts) / bandwidth) ** 2).sum(axis=1)
        half = HALF_WIDTH * density / density.max()
        mark = {"type": "area", "color": GREY, "orient": "horizontal"}
    return {"data": data(x=place - half, x2=place + half, reward=rewards), "mark": mark, "encoding": encoding}
