"""Policies that stop by themselves, pull by pull against plain readings of their rules. Ties go to the first arm."""

import math
from fractions import Fraction

import numpy as np
import pytest

from tests.core.games import STOPPING, game
from tests.core.support import UNIFORM, coins, constants, games, last, refusal, run, spec, summary
from tests.core.theory import kl_bound

ARMS = coins(0.3, 0.8, 0.5, 0.1, 0.6)


def lucb(pull, arms, _):
    rewards = [[pull(arm)] for arm in range(arms)]
    while True:
        n, q = np.array([len(own) for own in rewards]), np.array([np.mean(own) for own in rewards])
        level, leader = math.log((math.log(n.sum()) + 1) / 0.5) / n, q.argmax()
        upper = np.where(np.arange(arms) == leader, -1, kl_bound(q, level, 1))
        if kl_bound(q, level, 0)[leader] >= upper.max():
            return leader
        for arm in (leader, upper.argmax()):
            rewards[arm].append(pull(arm))


def sequential_halving(pull, arms, steps):
    survivors, rounds = list(range(arms)), math.ceil(math.log2(arms))
    for _ in range(rounds):
        totals = np.sum([[pull(arm) for arm in survivors] for _ in range(steps // (len(survivors) * rounds))], axis=0)
        survivors = sorted(np.take(survivors, totals.argsort(kind="stable")[len(survivors) // 2 :]))
    [winner] = survivors
    return winner


def successive_rejects(pull, arms, steps):
    totals, pulls = dict.fromkeys(range(arms), 0), 0
    harmonic = Fraction(1, 2) + sum(Fraction(1, count) for count in range(2, arms + 1))
    for phase in range(1, arms):
        while pulls < (steps - arms) / (harmonic * (arms + 1 - phase)):
            totals, pulls = {arm: total + pull(arm) for arm, total in totals.items()}, pulls + 1
        del totals[min(totals, key=totals.get)]
    [winner] = totals
    return winner


@pytest.mark.parametrize(
    ("rule", "steps"),
    # At 112 steps every quota of successive rejects is a whole quotient, and at 7 some of its phases have no pulls.
    [(lucb, 3000), (sequential_halving, 100), (successive_rejects, 112), (successive_rejects, 7)],
)
def test_each_pull_the_stop_and_the_winner_follow_the_rule(rule, steps):
    data = game(rule.__name__, {"ties": "first"}, ARMS, runs=8, steps=steps, record={"points": 1, "runs": True})
    played, ends = games(data), run(data)["runs"].query("arm == 0")
    for pulls, rewards, size, winner in zip(played.pulls, played.rewards, ends["size"], ends.winner, strict=True):
        asked = []

        def pull(arm, asked=asked, rewards=rewards):
            asked.append(arm)
            return rewards[len(asked) - 1]

        assert rule(pull, 5, steps) == winner
        assert (len(asked), pulls.tolist()) == (size, asked + [winner] * (steps - len(asked)))


@pytest.mark.parametrize(
    ("ties", "shares"), [("first", [1, 1, 0, 0, 0]), ("last", [1, 0, 0, 0, 1]), ("random", [1, 1 / 3, 0, 1 / 3, 1 / 3])]
)
def test_halving_settles_a_tie_across_its_cut_by_the_rule_for_ties(ties, shares):
    """Of five arms, the worst and one of three equals go in the first round, which takes 5 of 15 steps."""
    agent = {"policy": "sequential_halving", "ties": ties}
    played = games(spec(constants(-1e30, 0.5, 1e30, 0.5, 0.5), agent, runs=1 if ties != "random" else 300, steps=15))
    dropped = 1 - (played.pulls[:, 5:8, None] == np.arange(5)).sum(1).mean(0)
    np.testing.assert_allclose(dropped, shares, atol=0.125)


def test_the_lowest_loss_wins_on_time_whatever_else_the_agent_does():
    """20 arms take 5 rounds of 200 / 5 steps, less 1 for the 3 survivors that cannot share 40 evenly."""
    agent = {"policy": "sequential_halving", "epsilon": 0.1, "burn_in": 20}
    row = last(spec(constants(*range(30, 10, -1)), agent, world={"best": "lowest"}, feedback={"delay": 3}, steps=200))
    assert (row.correct, row.size) == (1, 199)


def test_a_rule_may_stop_a_policy_before_it_stops_itself():
    """With equal pulls of a sure win and a sure loss, the evidence after n pulls is n ln 2, against 3.26 at n = 5."""
    agent = {"policy": "successive_rejects", "stop": {"rule": "glr", "delta": 0.1}}
    rows = summary(spec(coins("$p", 0), agent, steps=100, grid={"p": [1, 0]}))
    assert (rows["size"].tolist(), rows.stopped.tolist()) == ([5, 98], [1, 1])


@pytest.mark.parametrize("policy", STOPPING)
def test_what_cannot_go_with_stopping_is_refused(policy):
    assert "two arms" in str(refusal(game(policy, arms=coins(0.5))))
    assert "can stop" in str(refusal(game(policy, arms=coins(0.5, 0.6), method="exact")))
    assert "may stop after any pull" in str(refusal(game(policy, looks={"every": 10})))


def test_a_budget_too_small_for_the_schedule_is_refused_with_its_cell():
    assert "ceil(log2 K) steps" in str(refusal(game("sequential_halving", arms=ARMS, steps=14)))
    problem = refusal(spec(ARMS, UNIFORM, {"policy": "successive_rejects"}, steps="$n", grid={"n": [6, 5]}))
    assert (problem.pointer, "n = 5" in problem.detail) == ("/agents/1/policy", True)
