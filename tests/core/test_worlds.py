"""Drift, changes, turnover and late feedback, seen in single games."""

import numpy as np
import pytest
from scipy import stats

from tests.core.support import EXPLORER, STANDARD, TESTBED, UNIFORM, coins, constants, curves, games, spec


def test_drift_moves_each_gaussian_mean_by_its_own_normal_step():
    arms = [STANDARD | {"mean": 3, "count": 2}, *coins(0.5)]
    played = games(spec(arms, world={"drift": {"std": 0.25}}, steps=20_000), [0])
    means, noise = played.true_means[0], (played.payouts - played.true_means)[0]
    moves = np.diff(means[:, :2], axis=0)
    assert means[0].tolist() == [3, 3, 0.5]
    assert (means[:, 2] == 0.5).all()
    assert stats.kstest(moves.ravel(), stats.norm(0, 0.25).cdf).pvalue > 1e-4
    assert np.abs(np.corrcoef([*moves.T, noise[:-1, 0]]) - np.eye(3)).max() < 0.03


def test_a_slow_drift_is_not_lost_on_a_large_mean():
    played = games(spec([STANDARD | {"mean": [0, 1000]}], world={"drift": {"std": 1e-5}}, steps=20_000), [0])
    assert np.diff(played.true_means[0, :, 1]).std() == pytest.approx(1e-5, rel=0.03)


def test_changes_take_effect_at_their_step_and_may_bring_other_families():
    later = [{"at": 3, "arms": coins(0, 1)}, {"at": 5, "arms": constants(7, -1)}]
    rows = curves(spec(constants(2, 1), {"policy": "greedy", "initial": [0, -9]}, world={"changes": later}, steps=6))
    assert rows.reward.tolist() == [2, 2, 0, 0, 7, 7]
    assert rows.optimal.tolist() == [1, 1, 0, 0, 1, 1]
    assert rows.regret.tolist() == [0, 0, 1, 2, 2, 2]


def test_a_change_draws_its_arms_afresh():
    means = games(spec(TESTBED, EXPLORER, world={"changes": [{"at": 4, "arms": TESTBED}]}), range(5)).true_means
    assert (np.diff(means, axis=1) != 0).sum((0, 2)).tolist() == [0, 0, 50, 0, 0, 0, 0, 0, 0]


def test_turnover_renews_one_random_arm_and_the_agent_forgets_it_with_its_pending_rewards():
    steps, delay = 20_000, 3
    played = games(spec(TESTBED, UNIFORM, world={"turnover": 0.3}, feedback={"delay": delay}, steps=steps), [0])
    means, pulls = played.true_means[0], played.pulls[0]
    renewed = np.diff(means, axis=0) != 0
    assert renewed.sum(1).max() == 1
    assert stats.binomtest(renewed.sum(), steps - 1, 0.3).pvalue > 1e-4
    assert stats.chisquare(renewed.sum(0)).pvalue > 1e-4
    assert stats.kstest(means[1:][renewed], "norm").pvalue > 1e-4
    for step in np.flatnonzero(~renewed.any(1))[10:500]:
        learnt = np.arange(step + 1 - delay)
        still_there = means[learnt, pulls[learnt]] == means[step, pulls[learnt]]
        np.testing.assert_array_equal(played.n[0, step], np.bincount(pulls[learnt][still_there], minlength=10))


@pytest.mark.parametrize(
    ("feedback", "learnt"),
    [
        ({"batch": 3}, [0, 0, 3, 3, 3, 6, 6, 6]),
        ({"delay": 2}, [0, 0, 1, 2, 3, 4, 5, 6]),
        ({"batch": 2, "delay": 3}, [0, 0, 0, 1, 1, 3, 3, 5]),
        ({"batch": 10**9, "delay": 10**9}, [0] * 8),
    ],
)
def test_rewards_are_learnt_when_they_are_due(feedback, learnt):
    assert games(spec(feedback=feedback, steps=8), [0]).n[0].sum(1).tolist() == learnt
