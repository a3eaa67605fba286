"""`restart`, against one agent after another from reference.py."""

import numpy as np
import pytest

from tests.core import reference
from tests.core.games import game
from tests.core.support import assert_same_tables, coins, constants, games, refusal, run, spec

RESTART = {"window": 6, "threshold": 1, "every": 10}


@np.errstate(all="ignore")
def restarts_in(agent, pulls, rewards, feedback):
    """How many a game has. Each of its pulls must have been possible."""
    count, own = -1, None
    for pull, reward in zip(pulls, rewards, strict=True):
        if own is None:
            count, own = count + 1, reference.Agent(agent, 1, 3, len(pulls), np.random.default_rng(0))
        turn = (own.t - 1) % RESTART["every"]
        chances = np.array([np.arange(3) == turn] if turn < 3 else own.chances(), float)
        assert chances[0, pull] > 0
        commitment = own.commitment
        own.end_step(np.array([np.arange(3) == pull]), np.array([reward]), chances, **feedback)
        own.commitment = commitment  # a forced pull does not change it
        for arm in range(3):
            last = [paid[0, 0] for _, pulled, paid, *_ in own.remembered if pulled[0, arm]][-6:]
            if len(last) == 6 and abs(sum(last[:3]) - sum(last[3:])) > 1:
                own = None
                break
    return count


@pytest.mark.parametrize(
    ("policy", "options", "feedback"),
    [
        ("ucb_v", {}, {}),
        ("explore_then_commit", {"pulls": 2}, {"delay": 3}),
        ("greedy", {"initial": [1, 0.9, 0.8], "step_size": 0.5}, {}),
    ],
)
def test_each_pull_is_that_of_an_agent_born_at_the_last_restart(policy, options, feedback):
    data = game(policy, options | {"restart": RESTART, "ties": "first"}, steps=150, feedback=feedback)
    played = games(data, range(5))
    counts = [restarts_in(data["agents"][0], *one, feedback) for one in zip(played.pulls, played.rewards, strict=True)]
    assert min(counts) >= 2


def test_the_threshold_is_in_the_users_terms_and_t_starts_again():
    """After the change, the halves differ by 10, 20 and 30. A fresh agent's burn-in then starts with arm 0."""
    agent = {"policy": "moss", "range": [0, 100], "burn_in": 1, "restart": {"window": 6, "threshold": 20}}
    data = spec(constants(50), agent, world={"changes": [{"at": 11, "arms": constants(40)}]}, steps=15)
    assert games(data, [0]).n[0, :, 0].tolist() == [*range(1, 13), 0, 1, 2]


def test_windows_of_a_grid_share_a_kernel_without_changing_a_bit():
    data = game("ucb", {"restart": RESTART | {"window": "$w"}}, runs=100)
    several, alone = run(data | {"grid": {"w": [4, 10, 10**12]}}), run(data | {"grid": {"w": [4]}})
    assert_same_tables(alone, {name: table[table.w == 4] for name, table in several.items()})
    assert several["summary"].regret.nunique() == 3


@pytest.mark.parametrize(
    ("restart", "keys", "words"),
    [
        ({"window": 7}, {}, "must be even"),
        ({"every": 1}, {}, "a step for each arm"),
        ({}, {"method": "exact"}, "with restarts"),
        ({}, {"looks": {"every": 10}}, "with restarts"),
        ({"window": 10**8}, {"steps": 10**9}, "bytes of working memory"),
    ],
)
@pytest.mark.parametrize("policy", ["ucb", "uniform"])
def test_what_cannot_work_is_refused(policy, restart, keys, words):
    assert words in str(refusal(game(policy, {"restart": RESTART | restart}, coins(0.4, 0.5), **keys)))
