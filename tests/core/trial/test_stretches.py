"""Stretches against single steps and SciPy's samples, and what a look knows against arithmetic."""

import numpy as np
import pytest
from scipy import stats

from banditgrid.core.drivers.control import Control
from banditgrid.core.errors import Stopped
from banditgrid.core.running.chunks import first_round
from banditgrid.core.running.rounds import play
from tests.core.support import (
    GREEDY,
    SIGMAS,
    STANDARD,
    UNIFORM,
    assert_near,
    assert_same_bits,
    assert_same_tables,
    coins,
    constants,
    games,
    planned,
    run,
    spec,
    summary,
)

THOMPSON = {"policy": "thompson"}
DRAWN_COINS = [{"family": "bernoulli", "p": {"family": "beta", "a": 2, "b": 3}, "count": 3}]


@pytest.mark.parametrize(
    ("arms", "agent", "world"),
    [
        (DRAWN_COINS, THOMPSON | {"a": 0.5}, {"changes": [{"at": 37, "arms": DRAWN_COINS}]}),
        ([{"family": "uniform", "low": 0, "high": [0.5, 0.7, 1]}], THOMPSON, {}),
        ([STANDARD | {"mean": [0, 0.2, 0.5]}], {"policy": "gaussian_thompson"}, {"best": "lowest"}),
    ],
    ids=["coins that change", "fractions of a win", "losses"],
)
def test_looks_have_the_distribution_of_batches(arms, agent, world):
    shared = spec(arms, agent, world=world, runs=30_000, steps=80, grid={"delay": [0, 7, 25]})
    batches = summary(shared | {"feedback": {"batch": 10, "delay": "$delay"}, "record": {"points": 1}, "seed": 1})
    looks = summary(shared | {"feedback": {"delay": "$delay"}, "looks": {"every": 10}})
    for metric in ("regret", "average_reward", "identified"):
        assert_near(looks, metric, batches[metric], batches[f"{metric}_se"])
        np.testing.assert_allclose(looks[f"{metric}_se"], batches[f"{metric}_se"], rtol=0.03)


FAMILIES = [
    ({"family": "bernoulli", "p": 0.3}, stats.bernoulli(0.3)),
    ({"family": "gaussian", "mean": 1e6, "std": 2}, stats.norm(1e6, 2)),
    ({"family": "exponential", "rate": 0.5}, stats.expon(scale=2)),
    ({"family": "poisson", "rate": 1.5}, stats.poisson(1.5)),
    ({"family": "poisson", "rate": 90}, stats.poisson(90)),
    ({"family": "binomial", "n": 9, "p": 0.8}, stats.binom(9, 0.8)),
    ({"family": "binomial", "n": 400, "p": 0.3}, stats.binom(400, 0.3)),
    (
        {"family": "discrete", "values": [-1, 0, 2, 7], "weights": [2, 0, 7, 1]},
        stats.rv_discrete(values=([-1, 2, 7], [0.2, 0.7, 0.1])),
    ),
    ({"family": "constant", "value": 5, "chance": 0.4}, stats.rv_discrete(values=([0, 5], [0.6, 0.4]))),
]


def test_summed_rewards_are_like_single_ones():
    """With few pulls, an interval's coverage shows how the mean and the variance are distributed together."""
    runs, steps, random = 40_000, 8 * len(FAMILIES), np.random.default_rng(0)
    arms = run(spec([arm for arm, _ in FAMILIES], UNIFORM, runs=runs, steps=steps, looks={"steps": [20]}))["arms"]
    pulls = random.binomial(steps, 1 / len(FAMILIES), runs)
    pulls = pulls[pulls > 1]
    for row, (_, law) in zip(arms.itertuples(), FAMILIES, strict=True):
        rewards = law.rvs(size=(len(pulls), pulls.max()), random_state=random) - law.mean()
        rewards[np.arange(pulls.max()) >= pulls[:, None]] = np.nan
        errors = np.nanmean(rewards, 1)
        covered = errors**2 <= 1.96**2 * np.nanvar(rewards, 1, ddof=1) / pulls
        assert_near(row, "pulls", 8)
        assert_near(row, "bias", 0)
        assert row.bias_se == pytest.approx(stats.sem(errors), rel=0.03)
        assert_near(row, "coverage", covered.mean(), stats.sem(covered))


def test_a_billion_steps_are_played_at_once():
    [row] = summary(spec(coins(0.3, 0.3), UNIFORM, runs=20_000, steps=10**9, looks={"points": 2})).itertuples()
    assert_near(row, "average_reward", 0.3)
    assert row.average_reward_se == pytest.approx(np.sqrt(0.21 / 1e9 / 20_000), rel=0.03)


def test_delays_changes_and_t_inside_stretches():
    world = {"changes": [{"at": 14, "arms": constants("100 * t")}]}
    data = spec(constants("t"), GREEDY, world=world, steps=35, looks={"every": 10}, feedback={"delay": "$delay"})
    paid = np.repeat([5.5, 15.5, 1550, 2550, 3300], [10, 3, 7, 10, 5])
    for cell, delay in enumerate(delays := [0, 4, 10, 23, 99]):
        played = games(data | {"grid": {"delay": delays}}, [0], cell)
        known = [*np.maximum(np.array([10, 20, 30]) - delay, 0), 35]
        assert played.looks.ravel().tolist() == [10, 20, 30, 35]
        assert played.n.ravel().tolist() == known
        np.testing.assert_allclose(played.rewards.ravel(), np.add.reduceat(paid, [0, 10, 20, 30]))
        np.testing.assert_allclose(played.q.ravel(), [paid[:n].mean() if n else 0 for n in known])


def test_wins_show_after_an_exponential_time():
    looks, lag = np.array([10**6, 3 * 10**6, 4 * 10**6]), 2e6
    played = games(spec(coins(1), GREEDY, steps=5 * 10**6, looks={"steps": looks.tolist()}, feedback={"lag": lag}), [0])
    hidden = lag / looks * (1 - np.exp(-looks / lag))
    assert np.all(abs(played.q.ravel()[:-1] - (1 - hidden)) < SIGMAS * 0.5 / np.sqrt(looks))
    assert played.q.ravel()[-1] == 1


LIFTS = spec(
    coins(0.25, 0.25, "0.25 + $lift"),
    THOMPSON | {"floor": 0.15, "stop": {"rule": "posterior", "superiority": 0.95, "inferiority": 0.05}},
    UNIFORM,
    grid={"lift": [0, 0.05, 0.5]},
    compare={"baseline": "uniform"},
    runs=3001,
    steps=900,
    looks={"every": 150},
)


def test_threads_chunks_and_other_cells_change_no_bit():
    tables = run(LIFTS)
    assert_same_tables(tables, run(LIFTS, threads=3, seconds=1e-4))
    assert_same_bits(run(LIFTS | {"grid": {"lift": [0.05]}})["arms"], tables["arms"].query("lift == 0.05"))


def test_precision_takes_an_outcome_of_the_decision():
    rows = summary(LIFTS | {"runs": 10**6, "precision": {"metric": "wrong", "se": 0.003}})
    assert rows.wrong_se.max() <= 0.003
    assert rows.runs.min() == 1024 < rows.runs.max() <= 2**15  # no share's variance passes 1/4


def test_a_cancel_ends_a_stretch_that_is_drawn_one_by_one():
    class CancelledAsPlayBegins(Control):
        def counter(self):
            self.stop()
            return super().counter()

    arms = [{"family": "lognormal", "mu": [0, 1], "sigma": 1}]
    plan = planned(spec(arms, UNIFORM, steps=10**9, runs=256, looks={"points": 1}))  # minutes for each block
    with pytest.raises(Stopped):
        play(plan, first_round(plan), 1, CancelledAsPlayBegins())
