"""What is done at each look of a replay, against a plain reading of docs/trials.md on the rewards that it shows."""

from functools import cache, partial

import numpy as np
import pytest
from scipy import special, stats

from banditgrid.core.errors import SimulationError
from tests.core.support import GREEDY, UNIFORM, coins, games, planned, refusal, run, spec
from tests.core.trial.test_beliefs import everything
from tests.core.trial.test_parts import plain_shares

COINS = coins(0.3, 0.2, 0.35, 0.45)

_integrated = cache(partial(everything, stats.beta))


def trial(agent, arms=COINS, **keys):
    return spec(arms, agent, **{"runs": 16, "steps": 600, "looks": {"every": 100}} | keys)


def looks_of(data):
    """For each look of a run that is still going: its number, wins, pulls, and the replay of that run."""
    played = games(data)
    for one in (type(played)(*fields) for fields in zip(*played, strict=True)):
        active = np.ones(one.pulls.shape[1], bool)
        for look, (wins, pulls) in enumerate(zip(one.rewards.cumsum(0), one.pulls.cumsum(0), strict=True)):
            if active.any():
                yield look, wins, pulls, active, one
            active = one.active[look] > 0


def beliefs(wins, pulls, arms, difference=0.14):
    return _integrated(tuple(zip(1 + wins[arms], 1 + (pulls - wins)[arms], strict=True)), difference)


def best(wins, pulls, active):
    chances = active.astype(float)
    if active.sum() > 1:
        chances[active] = beliefs(wins, pulls, active)[4:]
    return chances


def assert_rule(data, rule, shares=lambda wins, pulls, active: active / active.sum()):
    """`rule` gives the arms that stay, or None and the winner. Each way of ending must occur."""
    winners, endings = [], set()
    for look, wins, pulls, active, one in looks_of(data):
        last = look == len(one.looks) - 1
        left, winner = rule(wins, pulls, active.copy(), last)
        assert (one.active[look] > 0).tolist() == ([False] * 4 if left is None or last else left.tolist())
        if left is None or last:
            winners.append(winner)
            endings.add(winner is None)
        if not last and left is not None:
            np.testing.assert_allclose(one.shares[look + 1], shares(wins, pulls, left), atol=1e-4)
        elif not last and winner is not None:
            assert one.shares[look + 1 :, winner].tolist() == [1] * len(one.looks[look + 1 :])
    assert endings == {True, False}
    np.testing.assert_allclose(run(data)["arms"].won, [winners.count(arm) / len(winners) for arm in range(4)])


def test_posterior_against_all_and_the_shares_that_follow():
    stop = {"rule": "posterior", "inferiority": 0.04, "loss": 0.001, "superiority": "1.01 - t / 10000"}
    stop["equivalence"] = {"difference": 0.14, "probability": 0.8}
    data = trial({"policy": "thompson", "power": 0.5, "control_share": "sqrt", "floor": 0.15, "cap": 0.4, "stop": stop})

    def rule(wins, pulls, active, last):
        while (inferior := active & (best(wins, pulls, active) < 0.04)).any():
            active &= ~inferior
        chances = best(wins, pulls, active)
        order = np.argsort(-chances)[: active.sum()]
        if len(order) == 1 or chances.max() > 1.01 - pulls.sum() / 10_000:
            return None, order[0]
        loss, _, _, alike, *_ = beliefs(wins, pulls, order, 0.14)
        return (None, order[0]) if loss < 0.001 else (None if alike > 0.8 else active, None)

    def shares(wins, pulls, active):
        return plain_shares("sqrt", 0.5, 0, 0, 0.15, 0.4, *np.where(active, best(wins, pulls, active), -1))

    assert_rule(data, rule, shares)


def test_posterior_against_a_control():
    stop = {"rule": "posterior", "against": "control", "superiority": 0.97, "inferiority": 0.1}
    stop["futility"] = {"difference": 0.1, "probability": 0.7}

    def rule(wins, pulls, active, last):
        found = {arm: beliefs(wins, pulls, [2, arm], 0.1)[1:3] for arm in np.flatnonzero(active) if arm != 2}
        if found[leader := max(found, key=lambda arm: found[arm][0])][0] > 0.97:
            return None, leader
        for arm, (beats, leads_by_less) in found.items():
            active[arm] = beats >= 0.1 and leads_by_less <= 0.7
        return (active if active.sum() > 1 else None), None

    assert_rule(trial(UNIFORM | {"stop": stop}, world={"control": 2}, runs=10), rule)


def test_z_tests_of_losses():
    def rule(wins, pulls, active, last):
        means = wins / pulls
        variances, bound = means * (1 - means) / (pulls - 1), stats.norm.isf(0.3 / 3 / 2)
        z = np.where(active, (means[0] - means) / np.sqrt(variances + variances[0]), 0)
        if z.max() > bound:
            return None, z.argmax()
        active &= z >= -bound
        return (active, None) if active.sum() > 1 else (None, 0)

    stop = {"rule": "z_test", "bounds": "naive", "alpha": 0.3}
    assert_rule(trial(UNIFORM | {"stop": stop}, coins(0.3, 0.35, 0.4, 0.5), world={"best": "lowest"}), rule)


def test_the_likelihood_ratio_rule():
    def rule(wins, pulls, active, last):
        leader = (means := wins / pulls).argmax()
        pooled = (wins + wins[leader]) / (pulls + pulls[leader])

        def kl(p):
            return special.rel_entr(p, pooled) + special.rel_entr(1 - p, 1 - pooled)

        least = np.delete(pulls[leader] * kl(means[leader]) + pulls * kl(means), leader).min()
        return (None, leader) if least > np.log((np.log(pulls.sum()) + 1) / 0.5) else (active, None)

    assert_rule(trial(UNIFORM | {"stop": {"rule": "glr", "delta": 0.5}}), rule)


def among_the_highest(scores):
    return (scores == scores.max()) / (scores == scores.max()).sum()


@pytest.mark.parametrize(
    ("agent", "chances"),
    [
        (GREEDY, lambda q, n, t: among_the_highest(q)),
        (
            {"policy": "ucb", "c": 1, "ties": "last"},
            lambda q, n, t: np.eye(4)[::-1][(q + (np.log(t) / n) ** 0.5)[::-1].argmax()],
        ),
        ({"policy": "softmax", "temperature": 0.01}, lambda q, n, t: special.softmax(100 * q)),
    ],
    ids=["greedy", "ucb", "softmax"],
)
def test_shares_are_the_policys_chances(agent, chances):
    for look, wins, pulls, _, one in looks_of(trial(agent, runs=8, steps=80, looks={"every": 10})):
        if look < 7 and (pulls.all() or agent["policy"] != "ucb"):
            expected = chances(wins / np.maximum(pulls, 1), pulls, one.looks[look])
            np.testing.assert_allclose(one.shares[look + 1], expected, atol=1e-12)


def test_arms_with_no_weight_share_what_dropped_ones_leave():
    agent = UNIFORM | {"weights": [1, 0, 0], "stop": {"rule": "posterior", "inferiority": 0.01}}
    assert games(trial(agent, coins(0, 1, 1)), [0]).shares[0, :2].tolist() == [[1, 0, 0], [0, 0.5, 0.5]]


PLUG_IN = """
from typing import Literal

from banditgrid.core.toolkit import Policy, Variable, when, where


class Odd(Policy):
    policy: Literal["odd"]
    floor: float = 7  # its own, and no share

    def choose(self, agent):
        leader = agent.highest(lambda arm: arm.q)
        chosen = Variable(agent.explore(0.4, leader))
        with when(agent.arm(0).n == 0):
            chosen.value = agent.in_proportion(lambda arm: arm.index + 1).arm
        return {}
"""


def test_a_plug_in_gives_its_chances(install):
    install("odd", PLUG_IN.format("where(agent.t > 450, 2, chosen.value)"), "Odd")
    played = games(trial({"policy": "odd"}, coins(0, 1, 0, 0)), [0])
    np.testing.assert_allclose(played.shares[0], [[0.1, 0.2, 0.3, 0.4], *[[0.1, 0.7, 0.1, 0.1]] * 4, [0, 0, 1, 0]])


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ("where(agent.arm(leader).n > 5, chosen.value, 0)", "may only go to"),
        ("(chosen.value + 1) % 4", "may only go to"),
        ("where(agent.chance(0.5), leader, 0)", "`either` in place"),
        ("agent.highest(lambda arm: agent.random.normal())", "agent.random"),
        ("agent.value('arm').value", "memory"),
    ],
)
def test_a_plug_in_whose_chances_are_unknown_is_refused(install, choice, cause):
    install("odd", PLUG_IN.format(choice), "Odd")
    assert cause in refusal(trial({"policy": "odd"})).detail


def test_a_plug_in_whose_choice_is_no_arm_fails(install):
    install("odd", PLUG_IN.format("where(agent.t > 450, 4, leader)"), "Odd")
    with pytest.raises(SimulationError, match="does not exist"):
        run(trial({"policy": "odd"}))


Z_TEST = {"rule": "z_test", "bounds": "pocock"}


@pytest.mark.parametrize(
    ("data", "pointer", "cause"),
    [
        (trial(UNIFORM, method="exact"), "/method", "exactly"),
        (trial(UNIFORM, record={"every": 200}), "/record/every", "at the looks"),
        (trial(UNIFORM, looks={"steps": [601]}), "/looks/steps/0", "past the last step"),
        (trial(UNIFORM, steps=10**9, looks={"every": 1}), "/looks", "limit"),
        (trial(UNIFORM, world={"turnover": 0.1}), "/bandit/turnover", "every step"),
        (trial(UNIFORM, feedback={"batch": 5}), "/feedback/batch", "no 'batch'"),
        (trial(UNIFORM, feedback={"lag": 5, "delay": 5}), "/feedback/lag", "not both"),
        (trial(UNIFORM, [{"family": "poisson", "rate": 1}], feedback={"lag": 5}), "/feedback/lag", "Bernoulli"),
        (trial({"policy": "thompson", "range": [0, 2]}, feedback={"lag": 5}), "/feedback/lag", "hides wins"),
        (trial(UNIFORM, feedback={"lag": 5}, looks=None), "/feedback/lag", "needs 'looks'"),
        (trial(UNIFORM | {"floor": 0.1}, looks=None), "/agents/0/floor", "needs 'looks'"),
        (trial(UNIFORM | {"stop": Z_TEST}, looks=None), "/agents/0/stop/rule", "needs 'looks'"),
        (trial(UNIFORM | {"floor": 0.3}), "/agents/0/floor", "0.3 for each of 4 arms"),
        (trial(UNIFORM | {"floor": 0.2, "control_share": 0.5}), "/agents/0/floor", "the 0.5 that the control leaves"),
        (trial(UNIFORM | {"cap": "$cap"}, grid={"cap": [0.25, 0.2]}), "/agents/0/cap", "0.2 for each of 4 arms"),
        (trial(UNIFORM | {"stop": Z_TEST}, coins(0.5)), "/agents/0/stop", "two arms"),
        (trial(UNIFORM | {"stop": Z_TEST}, steps=30_000, looks={"every": 1}), "/agents/0/stop", "30,000 pocock bounds"),
        (trial(UNIFORM | {"stop": {"rule": "posterior"}}), "/agents/0/stop", "never stop"),
        (trial({"policy": "exp3", "gamma": 0.1}), "/agents/0/policy", "one pull at a time"),
        (trial({"policy": "explore_then_commit", "pulls": 5}), "/agents/0/policy", "burn_in"),
        (trial({"policy": "index", "formula": "mean + normal()"}), "/agents/0/policy", "draw"),
        (trial({"policy": "thompson", "window": 50}), "/agents/0/policy", "order of the rewards"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_makes_no_sense_is_refused(data, pointer, cause):
    problem = refusal(data)
    assert (problem.pointer, cause in problem.detail) == (pointer, True), problem


@pytest.mark.parametrize(("policy", "growth"), [("thompson", 2), ("top_two", 4)])
def test_the_estimate_grows_with_the_square_of_the_arms_if_each_leader_has_a_challenger(policy, growth):
    few, many = (trial({"policy": policy}, [coins(0.5)[0] | {"p": 0.5, "count": count}]) for count in (1000, 2000))
    assert planned(many).costs.per_run / planned(few).costs.per_run == pytest.approx([growth], rel=0.02)
