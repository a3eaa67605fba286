"""What a figure for a paper needs."""

import math

import altair
import numpy as np
import pytest
from scipy import stats

from banditgrid.core.errors import QueryError
from banditgrid.plots.chart import PALETTE
from banditgrid.plots.draw import draw
from banditgrid.plots.figure import Figure
from banditgrid.plots.view import View
from tests.plots.support import SURE, SVG, SWEEP, TRIAL, TRIANGLES, agent, caption, coins, drawn, rows, texts


def column(figure, name):
    return np.array([row[name] for row in rows(figure)], float)


def test_percentile_bands_hold_the_middle_runs(plot):
    """Greedy finds the sure arm at once or, from a guess of 0, never: half of the runs lose nothing, and half all."""
    figure = plot(coins([0, 1], agent("greedy", initial=-1), record={"percentiles": True}), percentiles=True)
    np.testing.assert_array_equal(column(figure, "low"), 0)
    np.testing.assert_allclose(column(figure, "high"), column(figure, "step"), rtol=0.01)
    assert "5th to the 95th percentile" in caption(figure)


def test_a_logarithmic_y_axis_says_what_it_cannot_show(plot):
    figure = plot(SURE, metric="optimal", log_y=True)  # `stuck` never pulls the best arm, nor `hopeful` at first
    assert figure.notes == ["The logarithmic axis leaves out 11 values of 0 or less."]
    assert np.nanmin([column(figure, "low"), column(figure, "value")]) > 0
    heights = [float(label.rstrip("%")) for label in texts(figure, "axis-label") if "%" in label]
    assert heights and min(heights) > 0


def divergence(first, second, grid):
    density = "pmf" if hasattr(first.dist, "pmf") else "pdf"
    return stats.entropy(getattr(first, density)(grid), getattr(second, density)(grid))


WHOLE, FINE = np.arange(200), np.linspace(0, 200, 400_001)[:-1] + 0.00025
LAWS = {
    "bernoulli": ({"p": [0.2, "0.3 + 0.3"]}, stats.bernoulli(0.2), stats.bernoulli(0.6), WHOLE),
    "binomial": ({"n": [10, 4], "p": [0.1, 0.5]}, stats.binom(10, 0.1), stats.binom(10, 0.2), WHOLE),
    "poisson": ({"rate": [1, 3]}, stats.poisson(1), stats.poisson(3), WHOLE),
    "gaussian": (
        {"mean": [50, 51], "std": [3, 1]},
        stats.norm(50, 3),
        stats.norm(51, 3),
        FINE[80_000:120_000] * 2 - 50,
    ),
    "exponential": ({"rate": [1, 0.25]}, stats.expon(scale=1), stats.expon(scale=4), FINE),
    "gamma": ({"shape": [2, 1], "scale": [1, 5]}, stats.gamma(2), stats.gamma(2, scale=2.5), FINE),
}


@pytest.mark.parametrize("family", LAWS)
def test_the_lai_robbins_slope_is_the_sum_of_gaps_over_divergences(results, family):
    """Only the stored spec is changed, since the line follows from that alone."""
    parameters, worse, raised, grid = LAWS[family]
    stored = results(SURE)
    stored.experiment.spec["bandit"] = {"arms": [{"family": family, **parameters, "count": 2}]}
    figure = draw(stored, View(agent="stuck", lai_robbins=True))
    slope = 2 * (raised.mean() - worse.mean()) / divergence(worse, raised, grid)
    np.testing.assert_allclose(column(figure, "bound"), slope * np.log(np.arange(1, 11)), rtol=1e-4)


def test_the_lai_robbins_line_shows_unasked_unless_it_would_flatten_the_curves(plot):
    slope = 0.8 / (0.1 * math.log(1 / 9) + 0.9 * math.log(9))
    far = coins([0.1, 0.9], agent("a"), agent("b", 0.5))
    figure = plot(far, metric="regret")
    assert np.isfinite(column(figure, "bound")).sum() == 10  # one line for both agents
    assert f"{slope:.3g} ln t" in caption(figure)
    assert "Lai" not in caption(plot(far, metric="regret", lai_robbins=False))
    assert "Lai" not in caption(plot(coins([0.49, 0.5], agent("a")), metric="regret"))


def test_several_metrics_are_panels_with_one_legend(plot):
    figure = plot(SURE, metric=["reward", "optimal"])
    assert texts(figure, "axis-title") == ["Step", "Reward", "Step", "Optimal pulls"]
    assert texts(figure, "legend-label") == ["stuck", "hopeful"]
    assert plot(SURE, metric="reward,optimal").to_dict() == figure.to_dict()
    assert texts(plot(TRIANGLES, metric="regret,optimal"), "legend-title") == ["Regret", "Optimal pulls"]


@pytest.mark.parametrize("kind", ["curves", "regret", "run"])
def test_titles_and_labels_are_the_users_text(plot, kind):
    figure = plot(SURE, kind, title="<b>if", subtitle="datum.value", x_label="constructor", y_label="R & t", height=99)
    assert set(texts(figure, "axis-title")) == {"constructor", "R & t"}
    assert texts(figure, "title") == ["<b>if", "datum.value"]
    assert texts(plot(SURE, kind, title="", subtitle="", x_label="", y_label=""), "title") == []


def chances(figure, arm):
    return (column(figure, "top") - column(figure, "bottom"))[column(figure, "series") == arm]


def test_a_runs_probabilities_follow_from_its_own_estimates(plot):
    figure = plot(coins([0.3, 0.6], agent("explorer", 0.5), steps=60), "run", run=3)
    lead = np.append(0, np.diff(column(figure, "q").reshape(-1, 2))[:-1])  # before each step
    assert len(set(np.sign(lead))) > 1
    np.testing.assert_allclose(chances(figure, 1), 0.5 + 0.25 * np.sign(lead), atol=4.5 * 0.5 / 1024**0.5)


def test_thompsons_probabilities_are_those_of_its_posteriors(plot, results):
    """Arm 0 never pays and arm 1 always does, so Beta(1, 1 + a) beats Beta(1 + b, 1) once in C(a + b + 2, a + 1)."""
    spec = coins([0, 1], {"policy": "thompson"})
    pulls = [[0, 0], *results(spec).replay(1, None, ()).n[:-1].astype(int).tolist()]
    expected = [1 / math.comb(a + b + 2, a + 1) for a, b in pulls]
    np.testing.assert_allclose(chances(plot(spec, "run", run=1), 0), expected, atol=4.5 * 0.5 / 1024**0.5)


def test_a_trials_run_shows_its_shares_by_look(plot):
    figure = plot(TRIAL, "run", agent="never", filters=["p==1"])
    assert chances(figure, 0).tolist() == [0.5] * 5
    assert texts(figure, "legend-label") == ["old", "new"]


def line_colours(figure):
    lines = (group for group in drawn(figure).iter(f"{SVG}g") if "mark-line" in group.get("class", ""))
    return [path.get("stroke") for group in lines for path in group]


def test_altair_charts_keep_their_own_colours_and_legends_when_combined(plot):
    first, second = plot(SURE).to_altair(), plot(SWEEP).to_altair()
    own = altair.Chart({"values": [{"t": 1, "v": 0, "k": "a"}, {"t": 9, "v": 1, "k": "a"}]}).mark_line()
    layered = Figure((first + own.encode(x="t:Q", y="v:Q", color="k:N")).to_dict())
    assert line_colours(layered)[:2] == PALETTE[:2]
    whole = Figure(((first | second) & plot(SURE, facet="agent").to_altair()).configure_title(fontSize=9).to_dict())
    assert texts(whole, "legend-label") == ["stuck", "hopeful", *(f"epsilon = {one}" for one in (0, 0.1, 0.5))]


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        (SURE, {"percentiles": True}, "record: {percentiles: true}"),
        (SURE, {"percentiles": True, "metric": "reward"}, "goes with the metric regret"),
        (SURE, {"kind": "regret", "log_y": True}, "takes no `log_y`"),
        (SURE, {"agent": "stuck", "log_y": True}, "never above 0"),
        (SURE, {"metric": "regret,rewrad"}, "did you mean 'reward'"),
        (SURE, {"height": 5}, "from 60 to 1600"),
        (coins([{"family": "beta", "a": 1, "b": 1}] * 2, agent("a")), {"lai_robbins": True}, "stated parameters"),
    ],
)
def test_an_option_that_does_not_fit_is_refused(plot, spec, options, message):
    with pytest.raises(QueryError, match=message):
        plot(spec, **options)
