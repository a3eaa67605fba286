"""Several experiments in one plot, and agents with different axes."""

import pytest

from banditgrid.core.errors import QueryError
from banditgrid.plots.combined import as_one
from banditgrid.plots.draw import draw
from banditgrid.plots.view import View
from tests.plots.support import SURE, SWEEP, TRIAL, TRIANGLES, agent, caption, coins, rows, texts

TWO_SWEEPS = coins(
    [0.3, 0.6],
    agent("explorer", "$epsilon"),
    agent("hopeful", initial="$guess"),
    grid={"epsilon": [0.1, 0.5], "guess": [1, 2]},
)


@pytest.fixture
def together(results):
    return lambda specs, *kind, **options: draw(as_one([*map(results, specs)]), View(*kind, **options))


def estimates(figure):
    return [(row["step"], row["value"], row["low"], row["high"]) for row in rows(figure)]


def test_each_experiment_keeps_its_own_steps_and_intervals(plot, together):
    longer = SWEEP | {"steps": 30, "record": {"every": 10, "average": True}}
    figure = together([SURE, longer], metric="reward")
    assert estimates(figure) == estimates(plot(SURE, metric="reward")) + estimates(plot(longer, metric="reward"))
    assert texts(figure, "legend-label")[:3] == ["stuck", "hopeful", "explorer, epsilon = 0"]


def test_agents_of_one_name_are_told_apart_by_their_experiments(together, results):
    again = SURE | {"name": "Again"}
    assert texts(together([SURE, again], agent="stuck"), "legend-label") == ["Sure things: stuck", "Again: stuck"]
    labels = texts(together([SURE, SURE | {"seed": 2}], "regret", agent="stuck"), "axis-label")
    assert f"{results(SURE).experiment.id}: stuck" in labels


def test_exact_and_simulated_cells_share_a_plot(together):
    figure = together([TRIANGLES, SURE], filters=["left==0.1", "right==0.9", "guess==1"])
    assert "exact, or 40 runs" in caption(figure) and "too few" not in caption(figure)


@pytest.mark.parametrize("kind", ["designs", "endings", "power", "study", "regret"])
def test_trials_go_together_too(together, kind):
    assert any("Other" in text for text in texts(together([TRIAL, TRIAL | {"name": "Other"}], kind))[1:])


def test_a_plot_of_one_experiment_says_so(together):
    with pytest.raises(QueryError, match="it shows one experiment"):
        together([SURE, SWEEP], "comparison")


def test_a_filter_passes_over_the_agents_that_lack_its_axis(plot):
    figure = plot(TWO_SWEEPS, filters=["epsilon==0.5", "guess==2"])
    assert texts(figure, "legend-label") == ["explorer, epsilon = 0.5", "hopeful, guess = 2"]
    assert caption(plot(TWO_SWEEPS, "run", filters=["guess==2"])).startswith("hopeful, guess = 2")
    with pytest.raises(QueryError, match="no cell passes"):
        plot(TWO_SWEEPS, filters=["epsilon==0.3"])
