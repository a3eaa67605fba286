"""Regrets from a separate implementation, most of which coba or MABWiser confirms, and rewards from arithmetic."""

import numpy as np
import pytest
from sklearn.datasets import load_wine

from tests.core.contexts.support import LINUCB, WEIGHTS, on, table
from tests.core.support import STANDARD, UNIFORM, assert_near, last, refusal, spec, summary


def wine(**data):
    """Aeberhard and Forina's wines, in an order that mixes their classes."""
    features, labels = (column[np.arange(178) * 37 % 178] for column in load_wine(return_X_y=True))
    return table((features - features.mean(0)) / features.std(0), labels, **data)


def clicks(**data):
    """Arm a pays 0.5 on desktops and 0.2 on phones, and b 0.1 and 0.6. The worse one was shown four times in five."""
    kinds = [(0, 0, 0.2, 400, 200), (0, 1, 0.8, 1600, 160), (1, 0, 0.8, 1600, 320), (1, 1, 0.2, 400, 240)]
    rows = [(phone, arm, chance, row < wins) for phone, arm, chance, count, wins in kinds for row in range(count)]
    phone, arms, chances, rewards = np.array(rows).T
    return table(np.c_[1 - 2 * phone, 2 * phone - 1], arms.astype(int), rewards, chances, **data)


def test_the_four_policies_in_a_linear_world():
    arms = [{"family": "gaussian", "mean": {"weights": weights}, "std": 0.5} for weights in WEIGHTS]
    greedy = {"policy": "linear_greedy", "epsilon": 0.1, "ties": "first"}
    agents = [
        agent | {"intercept": False}
        for agent in (LINUCB, {"policy": "linear_thompson"}, greedy, {"policy": "squarecb"})
    ]
    context = STANDARD | {"size": 5, "std": 0.2**0.5}
    rows = summary(spec(arms, *agents, world={"context": context}, runs=4000, steps=1000))
    assert_near(rows, "regret", [24.672, 75.933, 96.001, 43.232], se=np.array([0.117, 0.19, 0.253, 0.165]))


def test_wines_drawn_with_replacement():
    rows = summary(on(wine(), LINUCB, {"policy": "linear_thompson", "scale": 0.5}, runs=4000, steps=500))
    assert_near(rows, "regret", [33.266, 61.53], se=np.array([0.064, 0.132]))


def test_wines_in_their_order_lose_what_one_run_of_mabwiser_does():
    row = last(on(wine(order="file"), LINUCB | {"ties": "first"}, runs=16, steps=1000))
    assert (row.regret, row.regret_se) == (pytest.approx(37, abs=2), 0)


def test_a_skewed_log_played_evenly_pays_the_mean_of_its_four_rates():
    assert_near(last(on(clicks(order="resample"), UNIFORM, runs=4000, steps=300)), "average_reward", 0.35)


def test_a_skewed_log_is_learnt_up_to_the_mean_of_its_two_best_rates():
    row = last(on(clicks(order="resample"), LINUCB, runs=1000, steps=3000, record={"every": 1000, "average": True}))
    assert_near(row, "reward", 0.55, slack=0.005)


def test_a_log_that_is_too_short_is_refused_with_the_steps_that_it_supports():
    problem = refusal(on(clicks(), UNIFORM, steps=100_000))
    assert problem.pointer == "/steps"
    assert "supports 673 steps" in problem.detail  # a fifth of 4,000 rows, less five times sqrt(4000 x 0.2 x 0.8)
    assert_near(last(on(clicks(), UNIFORM, runs=2000, steps=673)), "rows_used", 5 * 673, slack=2)
