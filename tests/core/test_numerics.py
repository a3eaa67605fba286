"""Exact ties, and right answers at large, tiny and long scales."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from tests.core.games import DRAWN_COINS
from tests.core.support import (
    EXPLORER,
    GREEDY,
    METRICS,
    STANDARD,
    UNIFORM,
    assert_near,
    assert_same_tables,
    coins,
    constants,
    curves,
    games,
    last,
    run,
    spec,
)


@pytest.mark.parametrize("arms", [2, 3])
@pytest.mark.parametrize("guess", ["0", "0.1", "0.2", "0.3", "0.35", "0.6", "0.7", "0.0625", "0.1234"])
@pytest.mark.parametrize("ties", ["first", "last"])
def test_equal_fractions_tie_exactly(arms, guess, ties):
    agent = GREEDY | {"initial": float(guess), "initial_weight": 1, "ties": ties}
    played = games(spec(coins(*[min(0.9, float(guess) + 0.02)] * arms), agent, steps=60), range(30))
    order = range(arms) if ties == "first" else range(arms)[::-1]
    for pulls, rewards in zip(played.pulls, played.rewards, strict=True):
        sums, counts = [Fraction(guess)] * arms, [1] * arms
        for pull, reward in zip(pulls, rewards, strict=True):
            assert pull == max(order, key=lambda arm: sums[arm] / counts[arm])
            sums[pull] += int(reward)
            counts[pull] += 1


@pytest.mark.parametrize("steps", [6551, 6552, 6553, 6554])
def test_fractions_stay_exact_up_to_and_past_what_16_bits_hold(steps):
    """In tenths, a sure win or loss moves a half by 5. Taking turns keeps both arms' numbers large."""
    agent = GREEDY | {"initial": 0.3, "initial_weight": 1, "ties": "last", "burn_in": "$turns"}
    data = spec(coins(1, "$p"), agent, steps=steps, grid={"p": [0, 1], "turns": [1, 6001]}, record={"points": 1})
    rows = run(data)["summary"].set_index(["p", "turns"])
    assert rows.regret.tolist() == [0, 3000, 0, 0]
    assert rows.average_reward.tolist() == pytest.approx([1, 1 - 3000 / steps, 1, 1], abs=1e-12)


@pytest.mark.parametrize("guess", [-90.5, -0.3, 0, 1, 0.125, 100])
@pytest.mark.parametrize("ties", ["random", "first", "last"])
def test_fractions_of_any_sign_and_scale_choose_as_their_quotients_do(guess, ties):
    agent = EXPLORER | {"initial": guess, "initial_weight": 2, "ties": ties}
    data = spec(coins(0.4, 0.5), agent, steps=40, record={"runs": True})
    assert_same_tables(run(data), run(data | {"engine_version": 1}))


@pytest.mark.parametrize("steps", [32766, 32767])
def test_whole_fractions_stay_exact_up_to_and_past_what_a_signed_half_holds(steps):
    agent = GREEDY | {"initial": 1, "initial_weight": 1, "ties": "first"}
    row = last(spec(coins(0, 1), agent, steps=steps, record={"points": 1}))
    assert (row.regret, row.average_reward) == (1, pytest.approx(1 - 1 / steps, abs=1e-12))


def test_small_fractions_give_the_bits_of_their_quotients_whatever_the_agent_forgets():
    """Engine version 1 divides, and these fractions lie too far apart to round to one quotient."""
    guess = {"initial": [0.3, 0.75], "initial_weight": 2}
    restarting = EXPLORER | guess | {"restart": {"window": 6, "threshold": 1}}
    arms = [DRAWN_COINS[0] | {"count": 2}]
    data = spec(arms, restarting, {"policy": "ucb", "window": 9} | guess, world={"turnover": 0.1, "best": "lowest"})
    assert_same_tables(run(data | {"steps": 50}), run(data | {"steps": 50, "engine_version": 1}))


def test_equal_true_means_tie_however_they_are_written():
    arms = [
        {"family": "binomial", "n": 3, "p": 0.1},
        {"family": "bernoulli", "p": 0.3},
        {"family": "uniform", "low": 0.2, "high": 0.4},
        {"family": "gamma", "shape": 0.1, "scale": 3},
        {"family": "discrete", "values": [0.1, 0.7], "weights": [2, 1]},
    ]
    row = last(spec(arms, UNIFORM))
    assert (row.optimal, row.regret, row.identified) == (1, 0, 1)


@pytest.mark.parametrize("arms", [coins(0.5, 0.5 + 1e-9), constants(1e7, 1e7 + 1e-3), constants(0, 1e-40)], ids=str)
def test_true_means_that_differ_slightly_do_not_tie(arms):
    row, means = last(spec(arms, UNIFORM, runs=10_000)), arms[0].get("p") or arms[0]["value"]
    assert_near(row, "optimal", 0.5)
    assert_near(row, "regret", 5 * (means[1] - means[0]), slack=0)


def scaled_agents(scale, shift):
    """Agents that play alike once rewards are multiplied by `scale` and moved by `shift`."""
    posterior = {"prior_mean": shift, "prior_std": scale, "noise_std": scale}
    return {
        "epsilon_greedy": EXPLORER | {"initial": shift},
        "step size": EXPLORER | {"initial": shift + 2 * scale, "step_size": 0.2},
        "ucb": {"policy": "ucb", "c": scale},
        "softmax": {"policy": "softmax", "temperature": scale / 4, "initial": shift},
        "gradient": {"policy": "gradient", "step_size": 0.3 / scale},
        "gaussian_thompson": {"policy": "gaussian_thompson", **posterior},
        "variance": {"policy": "index", "formula": "mean + sqrt(variance / n)"},
    }


@pytest.mark.parametrize("name", scaled_agents(1, 0))
@pytest.mark.parametrize(("scale", "shift"), [(1e-30, 0), (1e30, 0), (1, 1e9), (1e-3, -1e4)])
def test_the_unit_and_origin_of_rewards_do_not_matter(name, scale, shift):
    def play(scale, shift):
        arms = [{"family": "gaussian", "mean": [shift + scale * mean for mean in (0, 0.5, 1)], "std": scale}]
        return last(spec(arms, scaled_agents(scale, shift)[name], runs=20_000, steps=50))

    plain, moved = play(1, 0), play(scale, shift)
    for metric in METRICS:
        unit, origin = (1, 0) if metric == "optimal" else (scale, 0 if metric == "regret" else shift)
        assert_near(plain, metric, (getattr(moved, metric) - origin) / unit)
        assert getattr(moved, metric + "_se") / unit == pytest.approx(getattr(plain, metric + "_se"), rel=0.05)


def test_guesses_that_differ_slightly_do_not_tie():
    assert last(spec(None, GREEDY | {"initial": [1, 1.00000001]}, steps=1)).optimal == 1


def test_a_small_bonus_is_not_lost_on_large_whole_rewards():
    data = spec(constants(100_000, 100_000), {"policy": "ucb", "c": 0.01, "ties": "first"}, steps=100)
    assert run(data)["arms"].share.tolist() == [0.5, 0.5]


def test_a_heavy_guess_does_not_swallow_small_rewards():
    """The guess makes the arms take turns, and the one with the larger sum of five rewards goes first."""
    arms = [{"family": "gaussian", "mean": [0, 0.002], "std": 0.001}]
    row = last(spec(arms, GREEDY | {"initial": 1000, "initial_weight": 1000}, runs=10_000, steps=11))
    assert_near(row, "optimal", stats.norm.cdf(5 * 0.002 / (0.001 * 10**0.5)), slack=1e-3)


def test_a_distant_arm_does_not_blur_two_close_ones():
    arms = [{"family": "gaussian", "mean": [-1e8, 1, 1.01], "std": 1e-4}]
    row = last(spec(arms, {"policy": "ucb", "c": 1e-4}, steps=200))
    assert (row.optimal, row.regret) == (1, pytest.approx(1e8 + 1.02, abs=1e-3))
    assert_near(row, "reward", 1.01)


def test_sums_do_not_drift_over_millions_of_steps():
    row = last(spec(constants(0.1, 0.3), GREEDY | {"initial": [1, -1]}, runs=2, steps=20_000_000, record={"points": 1}))
    assert (row.average_reward, row.regret) == pytest.approx((0.1, 4_000_000), rel=1e-7)
    assert (row.average_reward_se, row.regret_se) == (0, 0)


@pytest.mark.parametrize("steps", [2**16 - 1, 2**16])
def test_wins_are_counted_up_to_the_longest_game_in_32_bits(steps):
    row = last(spec(coins(1, 0), GREEDY | {"ties": "first"}, runs=2, steps=steps, record={"points": 1}))
    assert (row.average_reward, row.regret, row.identified) == (1, 0, 1)


def test_a_running_mean_stays_far_within_its_sampling_error():
    played = games(spec([STANDARD | {"mean": 0.5}], GREEDY, steps=40_000), range(3))
    np.testing.assert_allclose(played.q[:, -1, 0], played.rewards.mean(1), rtol=0, atol=0.002 / 40_000**0.5)


def test_estimates_keep_learning_after_millions_of_rewards():
    """Greedy leaves an arm when its mean falls below the other's guess: here after 3 million zeros."""
    agent, world = (
        GREEDY | {"initial": [1, 0.5], "ties": "first"},
        {"changes": [{"at": 3_000_001, "arms": coins(0, 1)}]},
    )
    row = last(spec(coins(1, 0), agent, world=world, runs=1, steps=7_000_000, record={"points": 1}))
    assert row.regret == 3_000_001


def test_a_window_keeps_no_trace_of_huge_rewards_that_left_it():
    world = {"changes": [{"at": 20, "arms": [STANDARD | {"mean": [0.1, 0.2], "std": 0}]}]}
    data = spec([STANDARD | {"std": 1e8, "count": 2}], {"policy": "ucb", "window": 10}, world=world, steps=100)
    played = games(data, range(10))
    np.testing.assert_allclose(played.q[:, -1], [[0.1, 0.2]] * 10, atol=1e-6)


@pytest.mark.parametrize(
    "agent",
    [
        {"policy": "softmax", "temperature": 1e-12},
        {"policy": "softmax", "temperature": 1e12},
        {"policy": "gradient", "step_size": 1e6},
        {"policy": "exp3", "gamma": 1},
        {"policy": "exp3", "gamma": 1e-12},
        {"policy": "thompson", "a": 1e-6, "b": 1e-6},
        {"policy": "thompson", "a": 1e9, "b": 1e9},
        {"policy": "thompson", "discount": 1e-9},
        {"policy": "ucb", "c": 0},
        {"policy": "ucb", "c": 1e30},
        {"policy": "ucb", "discount": 1e-9},
        {"policy": "gaussian_thompson", "prior_mean": 0, "prior_std": 1e25, "noise_std": 1e-25},
    ],
    ids=str,
)
def test_extreme_settings_favour_none_of_three_equal_arms(agent):
    """A NaN or an overflow among the scores would send the pulls to one end."""
    played = games(spec(coins(0.5, 0.5, 0.5), agent, runs=300, steps=200))
    shares = (played.pulls[:, -50:, None] == np.arange(3)).mean((0, 1))
    assert np.isfinite(played.q).all()
    np.testing.assert_allclose(shares, 1 / 3, atol=0.12)


@pytest.mark.parametrize("arms", [1, 7, 33, 300, 10_000])
def test_any_number_of_arms_shares_ties_and_exploration_evenly(arms):
    means = np.arange(arms) / arms
    rows = curves(spec(constants(*means.tolist()), EXPLORER | {"epsilon": 0.5}, runs=20_000, steps=1))
    assert_near(rows, "reward", means.mean())
    assert rows.reward_se[0] * 20_000**0.5 == pytest.approx(means.std(), rel=0.02)


@pytest.mark.parametrize("arms", [7, 33, 300])
def test_ucb_tries_each_of_many_arms_once_and_then_takes_the_best(arms):
    means = np.random.default_rng(0).permutation(arms)
    rows = curves(spec(constants(*means.tolist()), {"policy": "ucb", "c": 0.01}, steps=arms + 3))
    assert rows.regret[arms - 1 :].tolist() == [arms * (arms - 1) / 2] * 4
