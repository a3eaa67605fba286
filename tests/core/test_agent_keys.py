"""What any agent takes: a burn-in, epsilon, a range, losses, numbers for each arm, and numbers that follow t."""

import math

import numpy as np
import pytest
from scipy.stats import norm

from banditgrid.core.errors import SimulationError
from tests.core.games import REQUIRED
from tests.core.support import (
    EXPLORER,
    GREEDY,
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

EXACT = {"method": "exact", "runs": None}
BOTH_METHODS = pytest.mark.parametrize("method", [{"runs": 20_000}, EXACT], ids=["simulated", "exact"])
LOSSES = {"best": "lowest"}
SIGNS = [{"family": "discrete", "values": [-1, 1], "weights": weights} for weights in ([3, 7], [5, 5])]
ESTIMATED = {"policy": "gaussian_thompson", "noise_std": "estimated"}


def test_a_burn_in_takes_the_arms_in_turn():
    data = spec(constants(0.2, 1, 0.5), GREEDY | {"burn_in": "$n"}, steps=100, grid={"n": [4, 6]})
    np.testing.assert_allclose(summary(data).regret, [2.1, 2.6])
    assert games(data, runs=[0]).pulls[0, :6].tolist() == [0, 1, 2, 0, 1, 1]


def test_a_formula_has_no_say_in_a_burn_in():
    agent = {"policy": "index", "formula": "mean + 0 / (n - 1)", "burn_in": 4}
    assert last(spec(coins(1, 0), agent, **EXACT)).regret == 2


def test_greedy_with_epsilon_is_epsilon_greedy():
    assert_same_tables(
        run(spec(None, GREEDY | {"epsilon": 0.1, "name": "x"})), run(spec(None, EXPLORER | {"name": "x"}))
    )


def test_epsilon_spreads_its_share_over_all_arms_after_the_burn_in():
    agent = UNIFORM | {"weights": [3, 1, 0], "epsilon": 0.3, "burn_in": 1}
    assert_near(curves(spec(coins(1, 0, 0), agent, runs=20_000, steps=2)), "optimal", [1, 0.7 * 0.75 + 0.1])


def test_exp3_weighs_a_reward_by_the_chance_that_its_arm_really_had():
    """Each of the first arm's two wins had a chance of 1/2, and so adds gamma to the logarithm of its weight."""
    row = last(spec(coins(1, 0), {"policy": "exp3", "gamma": 0.5, "burn_in": 4}, runs=400_000, steps=5))
    assert_near(row, "optimal", 0.5 * math.e / (math.e + 1) + 0.25)


@BOTH_METHODS
def test_epsilon_and_temperature_follow_t(method):
    falling = EXPLORER | {"epsilon": "min(1, 30 / t)", "initial": [1, 0]}
    cooling = {"policy": "softmax", "temperature": "$heat / t", "initial": [1, 0]}
    steps, t = (100 if method == EXACT else 1000), np.arange(1, 1001)
    rows = summary(spec(coins(1, 0), falling, cooling, steps=steps, grid={"heat": [5, 20]}, **method))
    losses = [np.minimum(1, 30 / t) / 2, *(1 / (1 + np.exp(t / heat)) for heat in (5, 20))]
    assert losses[0].sum() == pytest.approx(67.35725594)
    assert_near(rows, "regret", [loss[:steps].sum() for loss in losses])


def test_c_follows_t():
    formula = {"policy": "index", "formula": "mean + max(0, 2 - t / 10) * sqrt(log(t) / n)"}
    rows = summary(spec(None, {"policy": "ucb", "c": "max(0, 2 - t / 10)"}, formula, steps=30, **EXACT))
    assert rows.regret[0] == pytest.approx(rows.regret[1], rel=1e-9)


@BOTH_METHODS
def test_a_value_that_leaves_its_range_fails_at_its_step(method):
    with pytest.raises(SimulationError, match=r"epsilon of the agent 'greedy', 't / 7', is not between .* at step 8"):
        run(spec(None, GREEDY | {"epsilon": "t / 7"}, **method))


@pytest.mark.parametrize("arms", [2, 13])
def test_a_beta_prior_for_each_arm(arms):
    """A Beta(a, 1) draw is the highest of `a` uniform ones."""
    agent = {"policy": "thompson", "a": ["$a", *[1] * (arms - 1)]}
    rows = summary(spec(coins(1, *[0] * (arms - 1)), agent, runs=20_000, steps=1, grid={"a": [1, 6]}))
    assert_near(rows, "optimal", [1 / arms, 6 / (arms + 5)])


@pytest.mark.parametrize("world", [{}, LOSSES])
def test_a_beta_prior_stays_in_the_users_terms(world):
    """The uniform draw lies above the other, whose mean is 0.2, with chance 0.8."""
    agent = {"policy": "thompson", "a": [10, 1], "b": [40, 1]}
    assert_near(last(spec(coins(0.2, 0.8), agent, world=world, runs=20_000, steps=1)), "optimal", 0.8)


@pytest.mark.parametrize("world", [{}, LOSSES])
def test_a_normal_prior_for_each_arm(world):
    agent = {"policy": "gaussian_thompson", "prior_mean": [5, 0], "prior_std": [3, 4]}
    assert_near(last(spec(coins(1, 0), agent, world=world, runs=20_000, steps=1)), "optimal", norm.cdf(1))


def test_estimated_noise_borrows_the_spread_of_all_rewards():
    """After one reward each, 1 and 0, both arms have s² = 1/2."""
    played = curves(spec(constants(1, 0), ESTIMATED | {"ties": "first"}, runs=20_000, steps=3))
    assert_near(played, "optimal", [1, 0, norm.cdf(1)])


def test_estimated_noise_is_each_arms_own():
    """Two draws from N(m, 1) give Q = m + z / √2 and s² / 2 = y² / 2, for standard normal z and y."""
    z, y, other = np.random.default_rng(0).normal(size=(3, 400_000))
    chance = norm.cdf((1 + z) / np.sqrt((y**2 + other**2) / 2))
    arms = [{"family": "gaussian", "mean": [1, 0], "std": 1}]
    row = last(spec(arms, ESTIMATED | {"burn_in": 4}, runs=100_000, steps=5))
    assert_near(row, "optimal", chance.mean(), chance.std() / 400_000**0.5)


def test_a_range_rescales_the_rewards():
    """The value is from a separate NumPy simulation."""
    row = last(spec(SIGNS, {"policy": "thompson", "range": [-1, 1]}, runs=20_000, steps=200))
    assert_near(row, "regret", 10.361692, 0.0311)


@pytest.mark.parametrize("policy", ["kl_ucb", "exp3", "thompson", "gittins", "lucb"])  # each way to learn
def test_losses_in_a_range_are_played_like_gains_from_0_to_1(policy):
    agent = {"policy": policy, **REQUIRED.get(policy, {})}
    gains = last(spec(constants(0.25, 0.5), agent, runs=2000, steps=30))
    losses = last(spec(constants(2, 1), agent | {"range": [-1, 3]}, world=LOSSES, runs=2000, steps=30))
    assert_near(losses, "regret", 4 * gains.regret, 4 * gains.regret_se)


def test_a_replay_shows_q_in_the_users_terms():
    played = games(spec(constants(30, 10), {"policy": "moss", "range": [10, 50]}, world=LOSSES), runs=[0])
    assert played.q[0, -1].tolist() == [30, 10]
    assert played.n[0, -1, 1] > played.n[0, -1, 0]


def test_ucb_keeps_losses_low():
    row = last(spec(constants(0, 1), {"policy": "ucb"}, world=LOSSES, runs=16, steps=10_000))
    assert (row.regret, row.average_reward) == pytest.approx((17, 0.0017))


@BOTH_METHODS
def test_losses_mirror_gains_and_a_guess_still_ties(method):
    guess = GREEDY | {"initial_weight": 1}
    gains = last(spec(coins(0.6, 0.3), guess | {"initial": 0.3}, steps=30, **EXACT))
    losses = last(spec(coins(0.4, 0.7), guess | {"initial": 0.7}, world=LOSSES, steps=30, **method))
    assert_near(losses, "regret", gains.regret)
    assert_near(losses, "average_reward", 1 - gains.average_reward)


def test_the_keys_set_the_shares_of_a_trial():
    """Stretches that begin by step 11 are even, and the later ones mix in an epsilon of the look's step."""
    agent = UNIFORM | {"weights": [3, 1], "power": 2, "epsilon": "10 / t", "burn_in": 11}
    shares = games(spec(None, agent, steps=40, looks={"every": 10}), runs=[0]).shares[0, :, 0]
    np.testing.assert_allclose(shares, [0.5, 0.5, 0.9 / 2 + 0.5 / 2, 0.9 * 2 / 3 + 0.5 / 3])


@pytest.mark.parametrize("agent", [{"policy": "moss", "range": [10, 50]}, ESTIMATED], ids=["range", "estimated"])
def test_a_trial_learns_losses(agent):
    data = spec(constants(30, 10), agent, world=LOSSES, steps=400, looks={"every": 200})
    played = games(data, runs=[0])
    np.testing.assert_allclose(played.q[0, 0], [30, 10])
    np.testing.assert_allclose(played.shares[0], [[0.5, 0.5], [0, 1]], atol=1e-5)


OWN_NAMES = """
from typing import Annotated, Literal

from banditgrid.core.toolkit import REAL, Number, Policy


class Own(Policy):
    policy: Literal["own"]
    epsilon: Annotated[Number, REAL] = 7
    burn_in: bool = True
    range: str = "wide"

    def choose(self, agent):
        return agent.number(self.epsilon) == 7
"""


def test_a_plug_ins_or_a_formulas_own_parameter_wins(install):
    install("own", OWN_NAMES, "Own")
    formula = {"policy": "index", "formula": "mean * epsilon", "params": {"epsilon": 1}}
    assert summary(spec(coins(0, 1), {"policy": "own"}, formula)).regret.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("agent", "keys", "key", "cause"),
    [
        (GREEDY | {"burn_in": 1.5}, {}, "burn_in", "whole number"),
        (GREEDY | {"burn_in": "t"}, {}, "burn_in", "cannot depend on t"),
        (GREEDY | {"range": [0, 2]}, {}, "range", "takes any rewards"),
        ({"policy": "moss", "range": [1]}, {}, "range", "two numbers"),
        ({"policy": "moss", "range": [1, "$x"]}, {"grid": {"x": [2, 1]}}, "range", "below its high end, where x = 1"),
        ({"policy": "moss", "range": [0, 0.5]}, {}, "range", "between 0 and 0.5"),
        ({"policy": "moss"}, {"arms": SIGNS}, "policy", "give the agent a 'range'"),
        ({"policy": "thompson", "b": [1, 2, 3]}, {}, "b", "3 values do not match 2 arms"),
        (UNIFORM | {"weights": []}, {}, "weights", "0 values do not match 2 arms"),
        (UNIFORM | {"weights": [0, 0]}, {}, "weights", "all 0"),
        (ESTIMATED | {"prior_std": 2}, {}, "prior_std", "takes no prior_std"),
    ],
)
def test_keys_that_make_no_sense_are_refused(agent, keys, key, cause):
    keys = dict(keys)
    problem = refusal(spec(keys.pop("arms", None), agent, **keys))
    assert problem.pointer == f"/agents/0/{key}"
    assert cause in problem.detail


def test_the_exact_method_refuses_a_range():
    assert "range" in refusal(spec(None, {"policy": "moss", "range": [-1, 1]}, **EXACT)).detail
