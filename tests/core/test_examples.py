"""The examples show what their comments and their sources say."""

import numpy as np
import pytest

from banditgrid import examples
from benchmarks.measure import example
from tests.core.support import (
    GREEDY_PAIR_MEANS,
    SIGMAS,
    assert_greedy_pair_study_is_exact,
    assert_near,
    curves,
    planned,
    run,
    summary,
)
from tests.core.theory import kl

BEST_OF_TEN = 1.5388  # the expected maximum of ten standard normal draws


def by_step(name, runs=16_000):
    """With more runs than the book's 2,000, so that the allowances are for its sampling error and not ours."""
    return curves(example(name) | {"runs": runs}).pivot(index="step", columns="agent")


@pytest.mark.parametrize("name", examples.names())
def test_every_example_is_within_the_default_limits(name):
    plan = planned(example(name))
    assert plan.spec.name
    assert (plan.cells == 48_510) == (name.startswith("pairs") and name != "pairs-close")


def test_greedy_pair_study_exactly_and_by_simulation():
    exact = summary(example("pairs-exact") | {"record": {"points": 1}})
    assert_greedy_pair_study_is_exact(exact)
    runs = 1000
    simulated = summary(example("pairs-greedy") | {"runs": runs})
    assert_near(simulated.groupby("guess")[["optimal", "optimal_se"]].mean(), "optimal", GREEDY_PAIR_MEANS)
    assert np.abs(simulated.optimal - exact.optimal).max() < SIGMAS * 0.5 / runs**0.5


@pytest.mark.parametrize(("name", "ceiling"), [("pairs-epsilon-0.1", 0.95), ("pairs-epsilon-0.01", 0.995)])
def test_epsilon_greedy_reaches_its_ceiling_on_wide_pairs(name, ceiling):
    rows = summary(example(name) | {"where": ["left == 0.05", "right == 0.95", "guess == 1"]})
    assert_near(rows, "optimal", ceiling)


def test_close_pairs_differ_by_a_hundredth_and_record_every_step():
    rows = curves(example("pairs-close") | {"runs": 32})
    np.testing.assert_allclose(rows.right - rows.left, 0.01)
    assert rows.left.unique().tolist() == [tenths / 10 for tenths in range(1, 10)]
    assert rows.step.unique().tolist() == list(range(1, 4001))


def test_the_long_testbed_approaches_its_ceilings():
    rows = summary(example("testbed-long") | {"runs": 500}).set_index("epsilon")
    # Two means can be so close that even a million steps do not tell them apart.
    assert_near(rows.loc[[0.01, 0.1]], "optimal", [0.991, 0.91], slack=0.01)
    assert rows.optimal[0.01] > rows.optimal[0.1] > 2 * rows.optimal[0]


def test_figure_2_2_exploring_pays():
    """The book: greedy levels off near 1 and finds the best arm in about a third of the runs; 0.1 reaches 80%."""
    ends, agents = by_step("figure-2.2").tail(100).mean(), ["greedy", "epsilon 0.01", "epsilon 0.1"]
    np.testing.assert_allclose(ends.reward[agents], [1, 1.3, 1.38], atol=0.08)
    np.testing.assert_allclose(ends.optimal[agents], [0.35, 0.6, 0.8], atol=0.04)


def test_the_testbed_is_figure_2_2_as_a_grid():
    np.testing.assert_array_equal(curves(example("testbed")).optimal, curves(example("figure-2.2")).optimal)


def test_figure_2_3_optimism_starts_worse_spikes_and_ends_better():
    optimal = by_step("figure-2.3").optimal
    optimist, realist = optimal["optimistic greedy"], optimal["realistic epsilon-greedy"]
    assert optimist[11] > 0.35 > 2 * optimist[10]
    assert optimist[50] < realist[50]
    assert (optimist[1000], realist[1000]) == pytest.approx((0.85, 0.75), abs=0.04)


def test_figure_2_4_ucb_spikes_at_step_11_and_ends_ahead():
    reward = by_step("figure-2.4").reward
    assert abs(reward.UCB.head(10).mean()) < 0.05
    assert reward.UCB[11] > max(1, reward.UCB[12], reward.UCB[15] + 0.2)
    assert reward.UCB.tail(500).mean() > reward["epsilon-greedy"].tail(500).mean() + 0.05


def test_figure_2_5_the_gradient_bandit_needs_its_baseline():
    optimal = summary(example("figure-2.5") | {"runs": 16_000}).set_index(["agent", "alpha"]).optimal
    np.testing.assert_allclose(optimal["with baseline"], [0.85, 0.72], atol=0.05)
    np.testing.assert_allclose(optimal["without baseline"], [0.48, 0.27], atol=0.05)


def test_figure_2_6_each_method_has_an_inverted_u_and_ucb_is_best():
    rows, peaks = summary(example("figure-2.6")), {}
    assert len(rows) == 26
    for agent, cells in rows.groupby("agent"):
        assert 0 < cells.average_reward.argmax() < len(cells) - 1, agent
        peaks[agent] = cells.average_reward.max()
    assert sorted(peaks, key=peaks.get) == ["epsilon-greedy", "gradient", "optimistic greedy", "UCB"]
    assert 1.25 < min(peaks.values()) < max(peaks.values()) < BEST_OF_TEN


def test_exercise_2_5_a_constant_step_size_follows_drifting_arms():
    optimal = by_step("exercise-2.5", 2000).optimal.tail(100).mean()
    assert optimal["sample average"] < 0.5 < 0.7 < optimal["constant step size"]


def test_thompson_loses_fewer_conversions_than_the_ab_test():
    tables = run(example("ab-test"))
    assert_near(tables["summary"].query("agent == 'A/B test'"), "regret", 14_000 * (0.01 + 0.005) / 3)
    assert tables["comparison"].set_index("metric").high["regret"] < -15


def test_the_precision_example_spends_its_runs_where_games_differ_most():
    rows = summary(example("precision"))
    assert (rows.regret_se <= 1).all()
    assert rows.runs.idxmax() == 0


def test_every_formula_of_the_example_beats_a_blind_choice():
    assert (summary(example("formula")).average_reward > 0.6).all()  # a blind choice earns 0.44


def trial(name, axis):
    return summary(example(name) | {"runs": 4000}).set_index([axis, "agent"])


def test_peeking_multiplies_false_positives_and_bounds_do_not():
    walks = np.random.default_rng(1).normal(size=(50_000, 28)).cumsum(axis=1)
    ever_significant = (np.abs(walks) > 1.96 * np.sqrt(np.arange(1, 29))).any(axis=1).mean()
    null = trial("peeking", "lift").loc[0]
    assert_near(null.loc[["test once", "O'Brien-Fleming"]], "wrong", 0.05)
    assert_near(null.loc["peek daily"], "wrong", ever_significant, se=0.002)
    assert null.wrong["always valid"] < 0.05


def test_late_conversions_mislead_only_the_plain_bandit():
    """An independent simulation of the plain bandit gave 0.1594 +- 0.0033."""
    rows = trial("late-conversions", "gain")
    assert_near(rows.loc[0.003, "bandit"], "wrong", 0.1594, se=0.0033)
    others = rows.drop("bandit", level="agent")
    assert others.wrong[0].max() < 0.07 and others.wrong[0.003].max() < 0.01 < 0.8 < others.correct[0.003].min()


def test_the_shop_s_gentle_bandit_is_as_safe_as_the_tests_and_loses_less():
    rows = trial("shop", "lift")
    assert rows.wrong[0].drop("bandit").max() < 0.05 < 0.3 < rows.wrong[0, "bandit"]
    # An even split gives up 5%, 7.5%, 5% and nothing of 2%.
    assert_near(rows.loc[0.05, "fixed test"], "regret", 1_400_000 * 0.02 * 0.175 / 4)
    assert rows.regret[0.05, "gentle bandit"] < 0.7 * rows.regret[0.05, "fixed test"]


def test_the_clinical_designs_keep_their_level_and_save_patients():
    rows = trial("clinical-trial", "effect")
    assert_near(rows.loc[0], "wrong", 0.025, slack=0.003)
    assert rows.correct[0.1].min() > 0.9 > 0.5 > rows.correct[0.05].max()
    assert rows.loc[0.1]["size"].is_monotonic_decreasing


def test_the_best_policies_stay_below_the_line_of_lai_and_robbins():
    means = np.array([0.05, 0.02, 0.01])
    line = 3 * ((0.1 - means) / kl(means, 0.1)).sum() * np.log(20_000)
    regret = summary(example("regret") | {"runs": 64}).set_index("agent").regret
    assert regret[["imed", "thompson", "bayes_ucb", "kl_ucb"]].max() < line < regret["ucb"] / 3


def test_stopping_times_are_those_of_garivier_and_kaufmann():
    """Their table gives no errors, so those are guesses. The value for top_two is from a separate simulation."""
    rows = summary(example("best-arm")).set_index("agent")
    sizes = rows.loc[["track_and_stop", "lucb", "top_two"]].rename(columns={"size": "pulls", "size_se": "pulls_se"})
    assert_near(sizes, "pulls", [1406, 2716, 1359.165], [25, 40, 9.52])
    assert rows.size_p50["track_and_stop"] < rows.size_p50["uniform"] < rows.size_p50["lucb"]
    assert rows.wrong.max() < 0.1


def test_restarts_mend_thompson_sampling_on_a_changing_bandit():
    regret = summary(example("restarts") | {"runs": 128}).set_index("agent").regret
    assert regret.idxmin() == "thompson with restarts"
    assert regret["thompson"] > 5 * regret.min()


def test_policies_that_see_the_context_lose_far_less():
    regret = summary(example("linear") | {"runs": 200}).set_index("agent").regret
    assert regret.idxmin() == "linucb"
    assert regret.drop("ucb").max() < regret["ucb"] / 4
