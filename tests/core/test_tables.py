"""The tables are the plain statistics of the games that replay shows."""

import numpy as np
import pytest
from scipy import stats

from banditgrid.core.errors import QueryError
from banditgrid.core.running.replay import replay
from banditgrid.core.spec.limits import Limits
from tests.core import reference
from tests.core.support import (
    EXPLORER,
    GREEDY,
    METRICS,
    TESTBED,
    UNIFORM,
    assert_near,
    assert_same_bits,
    coins,
    constants,
    games,
    last,
    over_seeds,
    planned,
    run,
    spec,
)

PERCENTILES = (5, 50, 95, 99)
SPECS = {
    "coins": spec(coins(0.4, 0.5), EXPLORER, GREEDY, runs=101, steps=70),
    "testbed": spec(TESTBED, EXPLORER, {"policy": "ucb", "c": 2}, runs=333, steps=50),
    "restless": spec(
        TESTBED, EXPLORER, UNIFORM, world={"drift": {"std": 0.1}, "turnover": 0.2}, feedback={"delay": 2}, steps=50
    ),
}

every_spec = pytest.mark.parametrize("data", SPECS.values(), ids=SPECS)


def of_pulled(played, values):
    return np.take_along_axis(values, played.pulls[..., None], 2)[..., 0]


def metrics_of(played):
    return reference.metrics((played.true_means.max(2) - of_pulled(played, played.true_means)).T, played.rewards.T)


@every_spec
def test_curves_and_shares_add_up_the_replayed_games(data):
    tables = {name: table[table.agent == "epsilon_greedy"] for name, table in run(data).items()}
    played, curves = games(data), tables["curves"]
    np.testing.assert_array_equal(played.rewards, of_pulled(played, played.payouts))
    for metric, values in metrics_of(played).items():
        np.testing.assert_allclose(curves[metric], values.mean(1), rtol=1e-6, atol=1e-6)
        np.testing.assert_allclose(curves[metric + "_se"], stats.sem(values, axis=1), rtol=1e-5, atol=1e-7)
    assert_same_bits(tables["summary"][list(curves)], curves.tail(1))
    assert tables["arms"].arm.tolist() == list(range(played.q.shape[2]))
    np.testing.assert_allclose(tables["arms"].share, np.bincount(played.pulls.ravel()) / played.pulls.size)


@every_spec
def test_percentiles_of_regret_are_within_a_thousandth(data):
    row, regrets = run(data)["summary"].iloc[0], metrics_of(games(data))["regret"][-1]
    for level in PERCENTILES:
        assert row[f"regret_p{level}"] == pytest.approx(np.percentile(regrets, level, method="inverted_cdf"), 1e-3, 0)


@pytest.mark.parametrize("gap", [1, 1e-12, 1e15])
def test_percentiles_of_a_binomial_regret_at_any_scale(gap):
    row = last(spec(constants(0, gap), UNIFORM, runs=1_000_000, steps=100))
    for level in PERCENTILES:
        assert getattr(row, f"regret_p{level}") == pytest.approx(gap * stats.binom.ppf(level / 100, 100, 0.5), 1e-3, 0)


def test_percentiles_keep_a_regret_of_zero_exact():
    row = last(spec(constants(1, 2), runs=1000))  # greedy stays with the arm that it tries first
    assert (row.regret_p5, row.regret_p99) == (0, pytest.approx(10, 1e-3))


def test_identified_counts_runs_whose_best_sample_mean_is_on_the_best_arm():
    """With a step size and a wild guess, the agent's own estimates are not sample means."""
    data = spec(TESTBED, EXPLORER | {"initial": 3, "step_size": 0.1}, runs=300, steps=15)
    played = games(data)
    pulled = np.arange(10) == played.pulls[..., None]
    sums, counts = (pulled * played.rewards[..., None]).sum(1), pulled.sum(1)
    leaders = np.where(counts > 0, sums / np.maximum(counts, 1), -np.inf).argmax(1)
    right, row = leaders == played.true_means[:, -1].argmax(1), last(data)
    assert (row.identified, row.identified_se) == pytest.approx((right.mean(), stats.sem(right)))


@pytest.mark.parametrize("chances", [(0.2, 0.6), (0.6, 0.2)])
def test_identified_gives_tied_sample_means_even_odds(chances):
    row = last(spec(coins(*chances), {"policy": "explore_then_commit", "pulls": 1}, runs=100_000, steps=2))
    assert_near(row, "identified", 0.6 * 0.8 + (0.6 * 0.2 + 0.4 * 0.8) / 2)


def test_one_run_has_no_standard_errors():
    for table in run(SPECS["coins"] | {"runs": 1, "compare": {"baseline": "greedy"}}).values():
        unknown = [name for name in table if name.endswith("_se") or name in ("se", "low", "high")]
        assert table[unknown].isna().all(axis=None)
        assert table.drop(columns=unknown).notna().all(axis=None)


@every_spec
def test_comparison_is_taken_from_the_differences_within_each_run(data):
    rows = run(data | {"compare": {"baseline": data["agents"][1]["policy"]}})["comparison"]
    explorer, baseline = (metrics_of(games(data, cell=cell)) for cell in (0, 1))
    assert set(rows.agent) == {"epsilon_greedy"}
    for metric in METRICS:
        row, differences = rows.set_index("metric").loc[metric], explorer[metric][-1] - baseline[metric][-1]
        assert (row.difference, row.se) == pytest.approx((differences.mean(), stats.sem(differences)), 1e-5, 1e-6)
        reach = stats.t.ppf(0.975, len(differences) - 1) * row.se
        assert min(row.difference - row.low, row.high - row.difference) > 0.999 * reach


def test_each_cell_is_compared_with_the_baseline_at_its_own_axis_values():
    agents = EXPLORER | {"epsilon": "$e"}, GREEDY, GREEDY | {"name": "twin"}
    grid = {"e": [0.1, 0.5], "p": [0.1, 0.4, 0.9]}
    tables = run(spec(coins("$p", 0.5), *agents, grid=grid, where=["e < p"], compare={"baseline": "greedy"}))
    cells, rows = tables["summary"], tables["comparison"].query("metric == 'regret'")
    others, baseline = cells.query("agent != 'greedy'"), cells.query("agent == 'greedy'").set_index("p")
    assert_same_bits(rows[["agent", "e", "p"]], others[["agent", "e", "p"]])
    np.testing.assert_allclose(rows.difference, others.regret - baseline.regret[others.p].to_numpy(), atol=1e-6)
    assert (rows.query("agent == 'twin'")[["difference", "se"]] == 0).all(axis=None)


@pytest.mark.parametrize("runs", [6, 100])
def test_intervals_cover_the_true_difference_95_times_in_100(runs):
    """An agent that stays on the better arm earns half the gap more than one that picks at random."""
    stubborn = GREEDY | {"initial": [-1e3, 1e3], "initial_weight": 1e3}
    data = spec([{"family": "gaussian", "mean": [0, 1], "std": [1, 2]}], stubborn, UNIFORM, runs=runs, steps=20)
    rows = over_seeds(data | {"compare": {"baseline": "uniform"}}, "comparison", 600).query(
        "metric == 'average_reward'"
    )
    assert stats.binomtest(len(rows.query("low <= 0.5 <= high")), len(rows), 0.95).pvalue > 1e-3


@pytest.mark.parametrize("runs", [16, 64, 200])
def test_intervals_cover_the_exact_difference_when_wins_are_rare(runs):
    data = spec(coins(0.02, 0.024), EXPLORER, GREEDY, runs=runs, steps=50, compare={"baseline": "greedy"})
    truth = run(data | {"method": "exact"})["comparison"].set_index("metric").difference
    for metric, rows in over_seeds(data, "comparison", 100).groupby("metric"):
        assert ((rows.low <= truth[metric]) & (truth[metric] <= rows.high)).mean() >= 0.9, metric
        assert (rows.low < rows.high).all()


def test_a_replay_can_stop_early():
    plan = planned(spec(steps=10**9))
    short, longer = (replay(plan, 0, 5, Limits(), steps) for steps in (20, 50))
    np.testing.assert_equal(tuple(short), tuple(array[:20] for array in longer))
    with pytest.raises(QueryError, match="REPLAY_NUMBERS"):
        replay(plan, 0, 5, Limits())


@pytest.mark.parametrize(("data", "number"), [(spec(), 100), (spec(), -1), (spec(method="exact"), 0)])
def test_only_a_run_that_was_played_can_be_replayed(data, number):
    with pytest.raises(QueryError):
        replay(planned(data), 0, number, Limits())
