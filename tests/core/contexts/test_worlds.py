"""Drawn contexts, labelled rows and logs, and what is refused with them."""

import itertools

import numpy as np
import pytest
from scipy import stats

from banditgrid.core.errors import SimulationError
from banditgrid.core.spec.model import validate
from tests.core.contexts.support import LINUCB, linear, on, table
from tests.core.support import (
    GREEDY,
    STANDARD,
    UNIFORM,
    assert_near,
    assert_same_bits,
    assert_same_tables,
    coins,
    games,
    last,
    planned,
    refusal,
    run,
    spec,
    summary,
)

SQUARE = {"size": 2, "family": "uniform", "low": 0, "high": 1}
CHANCES = np.array([[0.7, 0.4, 0.2], [0.2, 0.4, 0.6]])  # by a feature of 0 or 1, and by arm


def world(arms, context=SQUARE, *agents, **keys):
    return spec(arms, *agents, world={"context": context}, **keys)


def test_each_parameter_follows_its_weights_and_its_link():
    arms = [
        {"family": "gaussian", "mean": {"weights": [2, -1], "intercept": "$shift"}, "std": {"weights": [1, 0]}},
        {"family": "bernoulli", "p": {"weights": [1, 1], "intercept": -4, "link": "logistic"}},
        {"family": "poisson", "rate": {"weights": {"family": "constant", "value": [0.5, 2]}}, "chance": 0.5},
        {"family": "constant", "value": "t"},
    ]
    played = games(world(arms, {"size": 2, "family": "constant", "value": [3, 2]}, grid={"shift": [0.25]}), [0])
    np.testing.assert_allclose(played.true_means[0], [[4.25, 1 / (1 + np.exp(-1)), 2.75, t] for t in range(1, 11)])


def test_a_replay_has_the_contexts_that_made_its_means():
    arms = [{"family": "constant", "value": {"weights": [2, -1]}}]
    played = games(world(arms, SQUARE | {"low": [0, 5], "high": [1, 7]}, steps=500), [0])
    np.testing.assert_allclose(played.rewards, played.contexts @ [2, -1])
    assert stats.kstest(((played.contexts - [0, 5]) / [1, 2]).ravel(), "uniform").pvalue > 1e-4


def test_regret_goes_by_the_best_arm_of_each_context():
    """The two means differ by x - y, whose size has a mean of 1/3 on the unit square."""
    arms = [{"family": "bernoulli", "p": [{"weights": [1, 0]}, {"weights": [0, 1]}]}]
    row = last(world(arms, SQUARE, UNIFORM, runs=20_000))
    assert_near(row, "regret", 10 / 6)
    assert_near(row, "optimal", 0.5)
    assert_near(row, "average_reward", 0.5)
    assert np.isnan(row.identified)


def test_drawn_weights_are_an_arms_own_and_last_through_its_run():
    """The means of two arms differ by N(0, 2 x size) if every feature is 1."""
    ones = {"context": {"size": "$size", "family": "constant", "value": 1}}
    data = linear(UNIFORM, count=2, world=ones, grid={"size": [1, 4]}, runs=20_000)
    assert_near(summary(data), "regret", 10 * np.sqrt(np.array([1, 4]) / np.pi))
    assert np.ptp(games(data, [0]).true_means[0], axis=0).tolist() == [0, 0]


def test_agents_meet_the_same_contexts_and_a_cell_has_its_own_bits():
    data = linear(LINUCB, GREEDY, size="$d", count="$k", grid={"d": [2, 30], "k": [13, 7]}, steps=60, runs=150)
    np.testing.assert_array_equal(games(data, [3], cell=0).true_means, games(data, [3], cell=4).true_means)
    whole = run(data)
    assert_same_tables(whole, run(data, threads=2, seconds=1e-4))
    alone = summary(linear(LINUCB, size=30, count=7, steps=60, runs=150))
    assert_same_bits(whole["summary"].iloc[[3]].drop(columns=["d", "k"]), alone)


def test_features_need_no_bound():
    """Arm 1 pays the feature, whose mean is 3. It is 0 with a chance of exp(-3), and then both arms are best."""
    arms, context = (
        [{"family": "constant", "value": [0, {"weights": [1]}]}],
        {"size": 1, "family": "poisson", "rate": 3},
    )
    row = last(world(arms, context, LINUCB | {"epsilon": 1}, runs=5000))
    assert_near(row, "regret", 15)
    assert_near(row, "optimal", (1 + np.exp(-3)) / 2)


def test_a_spec_is_stored_as_it_was_written():
    checked = validate(linear(LINUCB))
    assert checked.to_data()["bandit"]["context"] == STANDARD | {"size": 3}
    assert validate(checked.to_data()) == checked


def labels_seen(rows, order, steps, runs):
    data = on(table(np.zeros((rows, 0)), np.arange(rows), order=order), UNIFORM, steps=steps, runs=runs)
    return games(data).true_means.argmax(2)


def test_labelled_rows_come_in_their_order():
    assert labels_seen(3, "file", 7, 2).tolist() == [[0, 1, 2, 0, 1, 2, 0]] * 2
    pairs = labels_seen(3, "resample", 200, 20).reshape(-1, 2) @ [3, 1]
    assert stats.chisquare(np.bincount(pairs, minlength=9)).pvalue > 1e-4


def test_each_pass_of_each_run_has_a_shuffle_of_its_own():
    passes = labels_seen(4, "shuffle", 400, 24).reshape(-1, 4).tolist()
    counts = [passes.count(list(order)) for order in itertools.permutations(range(4))]
    assert sum(counts) == len(passes)
    assert stats.chisquare(counts).pvalue > 1e-4
    assert (np.sort(labels_seen(101, "shuffle", 101, 2)) == np.arange(101)).all()


def log_of(propensities, size=60_000, **data):
    """Of the world of CHANCES, with every kind of row exactly as often as it is expected."""
    rows = [
        (x, arm, propensities[x][arm], row < round(count * CHANCES[x, arm]))
        for x, arm in np.ndindex(2, 3)
        for count in [round(size / 2 * propensities[x][arm])]
        for row in range(count)
    ]
    features, arms, chances, rewards = np.array(rows).T
    return table(features, arms.astype(int), rewards, chances if np.ptp(chances) else None, **data)


@pytest.mark.parametrize("propensities", [[[1 / 3] * 3] * 2, [[0.1, 0.2, 0.7], [0.5, 0.4, 0.1]]])
def test_a_replay_agrees_with_playing_the_world_that_made_the_log(propensities):
    agents = [LINUCB, {"policy": "exp3", "gamma": 0.3, "burn_in": 3}]
    keys = {"runs": 4000, "steps": 100, "feedback": {"delay": 2}}
    arms = [{"family": "bernoulli", "p": {"weights": [one - zero], "intercept": zero}} for zero, one in CHANCES.T]
    played = summary(world(arms, {"size": 1, "family": "bernoulli", "p": 0.5}, *agents, **keys))
    replayed = summary(on(log_of(propensities), *agents, **keys))
    assert_near(replayed, "average_reward", played.average_reward, se=played.average_reward_se.to_numpy())
    assert_near(replayed, "rows_used", 100 / np.min(propensities), slack=1)


def test_a_log_in_its_order_passes_over_rows_of_other_arms_and_knows_no_regret():
    bandit = table(np.zeros((12, 0)), [1, 0, 0, 1, 1, 0] * 2, np.arange(12.0), order="file")
    first, second = ({"policy": "uniform", "name": str(weights), "weights": weights} for weights in ([1, 0], [0, 1]))
    data = on(
        bandit, first, second, steps=3, compare={"baseline": "[1, 0]"}, record={"percentiles": True, "runs": True}
    )
    tables = run(data)
    assert tables["curves"].reward.tolist() == [1, 2, 5, 0, 3, 4]
    assert tables["curves"].rows_used.tolist() == [2, 3, 6, 1, 4, 5]
    assert tables["arms"].name.tolist() == ["a", "b"] * 2
    for rows in tables.values():
        assert rows.filter(regex="optimal|regret|identified|true_mean").isna().all(axis=None)
    differences = tables["comparison"].set_index("metric").difference
    assert differences.dropna().to_dict() == pytest.approx({"reward": -1, "average_reward": -1 / 3, "rows_used": -1})
    np.testing.assert_array_equal(games(data, [0]).payouts[0, 0], [1, np.nan])
    assert planned(data).log == (12, 3, 6)


def test_a_run_that_finds_no_more_rows_fails():
    sorted_by_arm = table(np.zeros((200, 0)), np.arange(200) // 100, np.ones(200), order="file")
    with pytest.raises(SimulationError, match=r"used up the log.* at step 3"):
        run(on(sorted_by_arm, UNIFORM | {"burn_in": 4}, steps=4))


TWO = {"family": "gaussian", "mean": {"weights": [1, 2]}, "std": 1}
EVEN_LOG = table(np.zeros((400, 0)), np.arange(400) % 2, np.arange(400) / 100)


@pytest.mark.parametrize(
    ("data", "pointer", "words"),
    [
        (spec([TWO]), "/bandit/arms/0/mean/weights", "has no 'context'"),
        (spec(None, LINUCB), "/agents/0/policy", "needs a context"),
        (
            world([TWO], SQUARE | {"size": 3}),
            "/bandit/arms/0/mean/weights",
            "2 values do not match a context of size 3",
        ),
        (world([TWO], SQUARE | {"low": [0, 0, 0]}), "/bandit/context/low", "3 values do not match"),
        (world([TWO], SQUARE | {"low": 2}), "/bandit/context/low", "never be above"),
        (world([TWO], STANDARD | {"size": 2, "std": -1}), "/bandit/context/std", "at least 0"),
        (world([TWO], STANDARD | {"size": 2, "mean": "t"}), "/bandit/context/mean", "cannot depend on t"),
        (world([TWO], STANDARD | {"size": 2, "mean": STANDARD}), "/bandit/context/mean", "are numbers"),
        (world([TWO], STANDARD), "/bandit/context/size", "missing"),
        (
            linear(
                world={"context": STANDARD | {"size": 200, "std": "$s"}},
                grid={"s": {"min": 1, "max": 10**5, "step": 1}},
            ),
            "/grid",
            "BANDITGRID_MAX_SWEPT_NUMBERS",
        ),
        (linear(size=257), "/bandit/context/size", "BANDITGRID_MAX_FEATURES"),
        (linear(LINUCB, size=256, count=5000), "", "BANDITGRID_MAX_GAME_BYTES"),
        (world(coins({"weights": [1, 1]})), "/bandit/arms/0/p", "add link: logistic"),
        (world([TWO | {"mean": {"weights": 1}}]), "/bandit/arms/0/mean/weights", "a weight for each feature"),
        (world([TWO | {"mean": {"intercept": 1}}]), "/bandit/arms/0/mean/weights", "missing"),
        (world([TWO | {"mean": TWO}]), "/bandit/arms/0/mean/mean", "cannot depend on the context"),
        (world([TWO | {"mean": {"weights": [1e99, 0]}}], SQUARE | {"high": 1e9}), "/bandit/arms/0/mean", "limit"),
        (world(coins(0, 1), SQUARE | {"high": 1e13}, LINUCB), "/agents/0/ridge", "lost in rounding"),
        (linear(looks={"every": 5}), "/looks", "feedback.batch"),
        (linear(method="exact"), "/method", "no context"),
        (on(EVEN_LOG | {"arms": coins(0, 1)}), "/bandit/arms", "the whole bandit"),
        (on(EVEN_LOG | {"control": "c"}), "/bandit/control", "no arm is named 'c'"),
        (on(EVEN_LOG, {"policy": "thompson"}), "/agents/0/policy", "the table, with rewards from 0 to 3.99"),
        (on(EVEN_LOG, LINUCB | {"intercept": False}), "/agents/0/intercept", "no features"),
        (on(EVEN_LOG, UNIFORM | {"stop": {"rule": "glr", "delta": 0.1}}), "/agents/0/stop", "a log does not tell"),
        (on(EVEN_LOG, precision={"metric": "regret", "se": 1}), "/precision/metric", "not known"),
        (
            on(table(np.zeros((400, 0)), np.arange(400) % 4 // 3, np.ones(400))),
            "/bandit/data/propensity",
            "of 400 rows",
        ),
        (on(table([[], []], [0, 1], [1, 1], [1e-9, 1], order="resample")), "/bandit/data/propensity", "1e-09"),
        (on({"data": {"file": "a.csv", "label": "y"}}), "/bandit/data/file", "never opens a path"),
        (on({"data": {"id": "a", "arm": "y"}}), "/bandit/data/reward", "needs 'reward'"),
    ],
)
def test_what_makes_no_sense_is_refused(data, pointer, words):
    problem = refusal(data)
    assert problem.pointer == pointer
    assert words in problem.detail
