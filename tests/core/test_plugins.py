"""A policy from a separately installed distribution."""

import re

import numpy as np
import pytest

from banditgrid.core.running.contract import CHECKS, Candidate
from banditgrid.core.spec.register import policies
from tests.core.games import COINS
from tests.core.support import DEVICES, SIGMAS, assert_near, coins, games, last, page, planned, refusal, spec

SHIFTER = '''
from typing import Literal

from banditgrid.core.toolkit import U32, Policy, where


class Shifter(Policy):
    """Stays with an arm until it pays nothing, and then tries any."""

    policy: Literal["shifter"]

    def choose(self, agent):
        kept = agent.value("kept plus one", U32).value
        return where(kept > 0, kept - 1, agent.any_arm())

    def learn(self, agent, pull):
        agent.value("kept plus one", U32).value = where(pull.counts & (pull.reward > 0), pull.arm + 1, 0)
'''


def keeps_the_contract(policy):
    for check in CHECKS:
        check(Candidate({"policy": policy}, DEVICES))


def test_a_plug_in_plays_by_its_rule_and_keeps_the_contract(install):
    assert "shifter" in refusal(spec(None, {"policy": "shifter"})).detail
    install("shifter", SHIFTER, "Shifter")
    chances = np.array(COINS[0]["p"])
    stays = 1 / (1 - chances)  # every arm is tried as often, and kept for this many steps
    row = last(spec(COINS, {"policy": "shifter"}, runs=50_000, steps=100))
    assert_near(row, "optimal", stays[2] / stays.sum())
    assert_near(row, "reward", chances @ stays / stays.sum())
    keeps_the_contract("shifter")


def install_from_the_manual(install, policy):
    source = re.search(rf"```python\n(# {policy}_policy\.py\n.*?)```", page("policies"), re.DOTALL)[1]
    install(f"{policy}_policy", source, policy.title())


def test_the_first_policy_of_the_manual_keeps_the_contract(install):
    install_from_the_manual(install, "gumbel")
    keeps_the_contract("gumbel")


def test_the_manuals_contextual_policy_keeps_the_contract(install):
    install_from_the_manual(install, "wary")
    keeps_the_contract("wary")


def test_the_manuals_policy_with_state_gives_up_each_arm_in_turn(install):
    install_from_the_manual(install, "patient")
    played = games(spec(coins(0, 0, 0), {"policy": "patient", "ties": "first"}, runs=1, steps=8))
    assert played.pulls.tolist() == [[0, 0, 1, 1, 2, 2, 0, 0]]


def test_a_plug_in_may_learn_any_number_in_place_of_a_win(install):
    source = SHIFTER + "\n    def observe(self, agent, reward):\n        return reward - 0.25\n"
    install("shifter", source, "Shifter")
    played = games(spec(coins(0, 1), {"policy": "shifter"}, runs=20, steps=30))
    tried = played.n[:, -1] > 0
    assert tried.any(0).all()
    np.testing.assert_array_equal(played.q[:, -1][tried], np.broadcast_to([-0.25, 0.75], tried.shape)[tried])


SNAPSHOT = """
from typing import Literal

from banditgrid.core.toolkit import Policy, put


class Snapshot(Policy):
    policy: Literal["snapshot"]

    def choose(self, agent):
        marks = agent.per_arm("marks", initial=1)
        before, lottery = agent.table(lambda arm: arm[marks]), agent.in_proportion(lambda arm: arm[marks])
        drawn = agent.arm(lottery.arm)
        agent.fail_where(lottery.weight(drawn) != drawn[marks], "the drawn arm has another weight")
        put(lottery.arm, {marks: drawn[marks] + 1})
        agent.fail_where(lottery.weight(drawn) != drawn[marks], "the weight is not the given function")
        agent.fail_where(before(drawn) + 1 != drawn[marks], "the table changed")
        return lottery.arm
"""


@pytest.mark.parametrize("arms", [3, 21])
def test_a_table_outlasts_a_write_and_a_lottery_follows_it(install, arms):
    """Polya's urn: the second pull repeats the first with probability 2 / (K + 1)."""
    install("snapshot", SNAPSHOT, "Snapshot")
    pulls = games(spec(coins(*[0.5] * arms), {"policy": "snapshot"}, runs=1000, steps=2)).pulls
    chance = 2 / (arms + 1)
    assert (pulls[:, 0] == pulls[:, 1]).mean() == pytest.approx(
        chance, abs=SIGMAS * (chance * (1 - chance) / 1000) ** 0.5
    )


def test_a_worker_needs_the_very_same_file(install):
    needs = []
    for source in (SHIFTER, SHIFTER.replace("reward > 0", "reward > 0.5"), SHIFTER):
        install("shifter", source, "Shifter")
        needs.append(planned(spec(None, {"policy": "shifter"})).needs)
    assert needs[0] == needs[2] != needs[1]


@pytest.mark.parametrize(
    "source",
    ["import a_module_that_is_missing", "Shifter = 3", SHIFTER.replace('"shifter"', '"greedy"')],
    ids=["fails to load", "is no policy", "takes a used name"],
)
def test_a_broken_plug_in_is_named_and_harms_no_other_policy(install, caplog, source):
    before = policies()
    install("shifter", source, "Shifter")
    assert policies() == before
    assert "shifter:Shifter" in caplog.text
