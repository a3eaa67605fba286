"""Arms that depend on t, pay only by chance, have names, or pay losses."""

import math

import numpy as np
import pytest

from banditgrid.core.errors import SimulationError
from tests.core.support import (
    GREEDY,
    STANDARD,
    UNIFORM,
    assert_near,
    assert_same_tables,
    coins,
    constants,
    curves,
    games,
    last,
    refusal,
    run,
    spec,
    summary,
)

SEASON = "0.5 + 0.4 * sin(2 * pi * t / 40)"
STEPS = np.arange(1, 101)


def test_a_season():
    rows = curves(spec(coins(SEASON, 0.5), UNIFORM, runs=20_000, steps=100))
    lead = 0.4 * np.sin(2 * np.pi * STEPS / 40)
    assert_near(rows, "reward", 0.5 + lead / 2)
    assert_near(rows, "regret", abs(lead).cumsum() / 2)
    assert rows.optimal[STEPS % 20 == 0].tolist() == [1] * 5


def test_arms_of_one_shape_keep_their_own_numbers_in_each_cell():
    arms = constants(*(f"$size * cos(t / {arm + 1}) + steps * {arm}" for arm in range(40)))
    played = games(spec(arms, grid={"size": [1, 3]}, steps=100), [0], cell=1)
    expected = 3 * np.cos(STEPS[:, None] / np.arange(1, 41)) + 100 * np.arange(40)
    np.testing.assert_allclose(played.true_means[0], expected, rtol=1e-11)
    assert (played.payouts == played.true_means).all()


def test_arithmetic_in_t_that_stays_the_same_changes_nothing():
    def study(std, chance):
        arms = [STANDARD | {"mean": STANDARD, "std": std, "count": 3}, STANDARD | {"chance": chance}]
        world = {"changes": [{"at": 9, "arms": arms[::-1]}], "turnover": 0.1}
        return run(spec(arms, world=world, steps=30))

    assert_same_tables(study("2 + 0 * t", "0.5 * t / t"), study(2, 0.5))


def test_drift_adds_to_a_trend_until_the_arm_is_made_again():
    def means(mean):
        arms = [STANDARD | {"mean": mean, "chance": 0.5, "count": 2}, *coins(0.5)]
        world = {"drift": {"std": 1}, "turnover": 0.1, "changes": [{"at": 50, "arms": arms}]}
        return games(spec(arms, UNIFORM, world=world, steps=100), range(3)).true_means

    trend = np.broadcast_to(0.5 * STEPS[:, None] / 10 * [1, 1, 0], (3, 100, 3))
    np.testing.assert_allclose(means("t / 10") - (plain := means(0)), trend, atol=1e-12)
    assert plain[:, :, :2].std() > 0.5


def test_a_stretch_takes_t_at_its_middle_on_both_sides_of_a_change():
    later = [STANDARD | {"mean": {"family": "constant", "value": 7}, "std": "0 * t"}]
    world = {"changes": [{"at": 14, "arms": later}]}
    rows = curves(spec([STANDARD | {"mean": "t", "std": 0}], UNIFORM, world=world, looks={"every": 10}, steps=30))
    assert_near(rows, "reward", [5.5, 0.3 * 15.5 + 0.7 * 7, 7])
    assert (rows.reward_se == 0).all()


def test_only_the_arms_in_force_must_be_in_range():
    data = spec(coins("t / 50", 0), world={"changes": [{"at": 51, "arms": coins("(t - 51) / 50", 0)}]}, steps=100)
    assert games(data, [0]).true_means[0, [49, 50, 99], 0].tolist() == [1, 0, 0.98]


@pytest.mark.parametrize(
    ("arms", "message"),
    [
        (coins("t / 900", "t / $x"), r"^/bandit/arms/0/p, 't / \$x', is not between 0 and 1 at step 38, where x = 37$"),
        (coins("t / 900", "sqrt($x - t) / 99"), "at step 38, where x = 37"),
        ([{"family": "uniform", "low": "t", "high": "$x"}], "low is above its high at step 38"),
    ],
)
def test_a_value_that_leaves_its_range_names_the_first_such_step(arms, message):
    with pytest.raises(SimulationError, match=message):
        run(spec(arms, grid={"x": [200, 37]}, steps=100))


@pytest.mark.parametrize(("keys", "step"), [({}, 38), ({"looks": {"every": 10}}, 45.5)])
def test_a_reward_that_t_leads_out_of_a_policys_range_fails_it(keys, step):
    data = spec(constants("t / $x", 0), {"policy": "kl_ucb"}, grid={"x": [200, 37]}, steps=100, **keys)
    with pytest.raises(SimulationError, match=f"'kl_ucb' needs rewards between 0 and 1.* step {step}, where x = 37"):
        run(data)


def test_an_order_is_paid_only_after_a_conversion():
    arms = [{"family": "lognormal", "mu": 3, "sigma": 0.5, "chance": 0.1}, *constants(1)]
    row, mean = last(spec(arms, UNIFORM, runs=20_000, steps=100)), 0.1 * math.exp(3.125)
    assert_near(row, "average_reward", (mean + 1) / 2)
    assert_near(row, "regret", 50 * (mean - 1))


@pytest.mark.parametrize("looks", [None, {"every": 50}])
def test_chances_may_be_listed_drawn_swept_and_timed(looks):
    drawn = {"family": "beta", "a": 1, "b": 3}
    arms = [{"family": "discrete", "values": [1, 3], "chance": ["$x", drawn, "t / 101"]}]
    arms.append({"family": "bernoulli", "p": 0.5, "chance": 0.4})
    rows = summary(spec(arms, UNIFORM, grid={"x": [0, 1]}, looks=looks, runs=20_000, steps=100))
    assert_near(rows, "average_reward", (2 * (np.array([0, 1]) + 0.25 + 0.5) + 0.2) / 4)


@pytest.mark.parametrize("method", ["simulate", "exact"])
def test_a_coin_with_a_chance_ties_with_a_coin_of_their_product(method):
    row = last(spec([*coins(0.03), {"family": "bernoulli", "p": 0.1, "chance": 0.3}], method=method, runs=100_000))
    assert row.optimal == 1
    assert_near(row, "average_reward", 0.03)


@pytest.mark.parametrize("method", ["simulate", "exact"])
def test_the_best_of_losses_is_the_lowest(method):
    row = last(spec(coins(0.2, 0.9), UNIFORM, world={"best": "lowest"}, method=method, runs=10_000))
    assert_near(row, "regret", 3.5)
    assert_near(row, "average_reward", 0.55)


def test_the_lowest_loss_is_identified():
    data = spec(constants(3, 1, 2), UNIFORM, world={"best": "lowest"}, runs=10_000, steps=60)
    row = last(data)
    assert row.identified == 1
    assert_near(row, "optimal", 1 / 3)


def named(*names, **keys):
    return {"family": "bernoulli", "p": [0.5] * len(names), "name": list(names), **keys}


def test_names_and_the_control_follow_their_arms_when_a_count_is_swept():
    arms = [*coins(0), {"family": "bernoulli", "p": 0, "count": "$k"}, named("$5 off", "old")]
    arms[-1]["p"] = [0, 1]
    agent = UNIFORM | {"stop": {"rule": "posterior", "against": "control", "superiority": 0.9}}
    data = spec(arms, agent, world={"control": "old"}, grid={"k": [2, 1]}, looks={"points": 1}, steps=100)
    rows = run(data)["arms"]
    assert rows.name.tolist() == ["arm 0", "arm 1", "arm 2", "$5 off", "old", "arm 0", "arm 1", "$5 off", "old"]
    assert rows.chosen.tolist() == (rows.name == "old").tolist()
    assert_same_tables(run(data | {"bandit": {"arms": arms, "control": "arms - 1"}}), run(data))


def test_only_named_arms_reserve_the_column():
    assert "name" not in run(spec())["arms"]
    assert summary(spec(coins("$name"), grid={"name": [1]})).reward.tolist() == [1]
    assert refusal(spec([named("a", p="$name")], grid={"name": [1]})).pointer == "/grid/name"


ARM = "/bandit/arms/0"


@pytest.mark.parametrize(
    ("data", "pointer", "words"),
    [
        (spec([named("a", "b", name="a")]), ARM + "/name", "2 arms"),
        (spec([named("a", "b", count="$k")], grid={"k": [1, 2]}), ARM + "/name", "4 arms"),
        (spec([named("a"), named("a")]), "/bandit/arms/1/name", "two arms"),
        (
            spec([named("a", "b")], world={"changes": [{"at": 2, "arms": [named("b", "a")]}]}),
            "/bandit/changes/0/arms/0/name",
            "keeps the names",
        ),
        (spec([named("old", "new")], world={"control": "odl"}), "/bandit/control", "did you mean 'old'"),
        (spec(world={"control": 2}), "/bandit/control", "no arm 2"),
        (spec(world={"control": 0.5}), "/bandit/control", "whole"),
        (spec(world={"control": "$c"}, grid={"c": [0, 5]}), "/bandit/control", "no arm 5"),
        (spec(world={"best": "low"}), "/bandit/best", "lowest"),
        (spec([STANDARD | {"chance": 1.5}]), ARM + "/chance", "1.5"),
        (spec([STANDARD | {"chance": STANDARD}]), ARM + "/chance", "could draw"),
        (spec([STANDARD | {"mean": [0, 1], "chance": [1, 1, 1]}]), ARM + "/chance", "3 arms"),
        (spec([STANDARD | {"mean": STANDARD | {"chance": 0.5}}]), ARM + "/mean/chance", "only an arm does"),
        (spec([STANDARD | {"mean": STANDARD | {"name": "a"}}]), ARM + "/mean/name", "only an arm does"),
        (spec([STANDARD | {"mean": STANDARD | {"std": "t"}}]), ARM + "/mean/std", "depend on t"),
        (spec([{"family": "discrete", "values": [0, "t"]}]), ARM + "/values/1", "discrete"),
        (spec([STANDARD | {"count": "t"}]), ARM + "/count", "depend on t"),
        (spec([STANDARD | {"mean": "t"}], {"policy": "thompson"}), "/agents/0/policy", "between 0 and 1"),
        (spec([STANDARD | {"std": "t"}], {"policy": "thompson"}), "/agents/0/policy", "between 0 and 1"),
        (spec(coins(SEASON, 0.5), GREEDY, method="exact"), "/method", "stay as they are"),
        (spec(constants(*(f"max(t{', 1' * (70 + n)})" for n in range(8)))), "/bandit", "arithmetic in t"),
    ],
)
def test_what_makes_no_sense_is_refused(data, pointer, words):
    problem = refusal(data)
    assert problem.pointer == pointer
    assert words in problem.detail
