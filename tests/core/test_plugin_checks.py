"""A plug-in's draws are independent, its NaNs and missing arms fail it, and its mistakes are shown at their line."""

import textwrap

import numpy as np
import pytest

from banditgrid.core.errors import BanditgridError, SimulationError
from tests.core.support import SIGMAS, assert_same_tables, coins, games, last, refusal, run, spec

HEAD = """\
import math
from typing import Annotated, Literal

from banditgrid.core.toolkit import *


class Probe(Policy):
    policy: Literal["probe"]
    case: Annotated[Number, WHOLE] = 0

    solvable = True

    def choose(self, agent):
"""


@pytest.fixture
def probe(install):
    """Installs a policy whose `choose` has this body, and gives its agent."""

    def probe(body):
        install("probe", HEAD + textwrap.indent(textwrap.dedent(body).strip(), " " * 8) + "\n", "Probe")
        return {"policy": "probe"}

    return probe


def by_case(*choices, before=""):
    """One kernel serves many choices, by the parameter `case`."""
    lines = [textwrap.dedent(before), "chosen = Variable(0)"]
    for case, choice in enumerate(choices):
        lines += [f"with when(agent.number(self.case) == {case}):", f"    chosen.value = {choice}"]
    return "\n".join([*lines, "return chosen.value"])


HELPERS = """
    def coin(_=None):
        return agent.chance(0.5).to(agent.kind)

    def tie():
        return agent.highest(lambda arm: 0)

    def lot():
        return agent.in_proportion(lambda arm: 1).arm

    def all_heads(indices):
        heads = Variable(True)
        for _ in indices:
            heads.value &= agent.chance(0.9)
        return heads.value

    def reused():
        greedy = tie()
        return agent.explore(1, greedy) == greedy
"""
# Each pulls arm 1 with a chance that depends on the number of arms.
DRAWS = {
    "agent.any_arm() == agent.any_arm()": lambda arms: 1 / arms,
    "tie() == agent.any_arm()": lambda arms: 1 / arms,
    "reused()": lambda arms: 1 / arms,
    "lot() == lot()": lambda arms: 1 / arms,
    "agent.highest(lambda arm: 2 * coin() - of(arm.index, F64) / 100)": lambda arms: 1 / 4,
    "all_heads(agent.each_arm())": lambda arms: 0.9**arms,
    "all_heads(span(0, 3))": lambda arms: 0.9**3,
    "all_heads(span(0, agent.chance(0.5).to(U32) + 1))": lambda arms: (0.9 + 0.81) / 2,
}


def draws(probe, counts, **keys):
    agent = probe(by_case(*DRAWS, before=HELPERS)) | {"case": "$case"}
    arms = [{"family": "bernoulli", "p": 0.5, "count": "$count"}]
    return run(spec(arms, agent, steps=3, grid={"case": list(range(len(DRAWS))), "count": counts}, **keys))


def second_arm(tables, count):
    arms = tables["arms"]
    return arms.share[(arms["count"] == count) & (arms.arm == 1)]


def test_draws_are_independent_and_the_same_whether_or_not_arms_are_unrolled(probe):
    several, alone = draws(probe, [3, 13], runs=20_000), draws(probe, [3], runs=20_000)
    for count in (3, 13):
        expected = [chance(count) for chance in DRAWS.values()]
        np.testing.assert_allclose(second_arm(several, count), expected, rtol=0, atol=SIGMAS * 0.5 / 60_000**0.5)
    assert_same_tables(alone, {name: table[table["count"] == 3] for name, table in several.items()})


def test_the_exact_method_follows_every_draw(probe):
    found = second_arm(draws(probe, [2], method="exact", runs=None), 2)
    np.testing.assert_allclose(found, [chance(2) for chance in DRAWS.values()], rtol=1e-12)


LEARNER = """
    heads = Variable(0)
    with when(lucky := agent.arm(0).total > 1):
        heads.value = where(lucky, agent.random.normal() > 0, 0)
    agent.note("mark", 0, agent.arm(0))
    agent.note("mark", 1, agent.arm(1))
    return where(agent.step == 5, agent.value("heads").value == 2, where(agent.random.normal() > 0, heads.value, 1))
"""
LEARN = """
    def learn(self, agent, pull):
        agent.fail_where(pull.noted("mark", agent.arm(pull.arm)) != pull.arm, "it is another arm's note")
        agent.value("heads").value += agent.chance(0.5)
"""


def test_a_batch_draws_for_each_reward_and_a_branch_only_for_its_own_games(install):
    install("probe", HEAD + textwrap.indent(LEARNER, "    ") + LEARN, "Probe")
    data = spec(coins(0, 1), {"policy": "probe"}, runs=10_000, steps=5, feedback={"batch": 4})
    assert last(data).optimal == pytest.approx(6 / 16, abs=SIGMAS * 0.005)  # two heads in four
    # A replay plays its run with no other beside it.
    data = spec(coins(0.5, 0.6), {"policy": "probe"}, runs=32, steps=40, feedback={"batch": 4})
    assert last(data).regret == pytest.approx(0.1 * (games(data).pulls == 0).sum() / 32)


FAULTS = {
    "agent.highest(lambda arm: arm.total / arm.n)": "a score was NaN",
    "agent.highest(lambda arm: where(of(arm.index, U32) == 1, math.nan, arm.q))": "a score was NaN",
    "agent.highest(lambda arm: log(arm.q - 2))": "a score was NaN",
    "agent.highest(lambda arm: agent.arm(agent.arms).q)": "a score was NaN",
    "where(agent.t <= agent.arms, agent.t - 1, agent.highest(lambda arm: sqrt(-1 - arm.q)) == 0)": "a score was NaN",
    "agent.softmax(lambda arm: 0 / arm.n).arm": "a weight in a lottery was NaN or negative",
    "agent.in_proportion(lambda arm: of(arm.index, F64) - 0.25).arm": "a weight in a lottery was NaN or negative",
    "agent.in_proportion(lambda arm: 0).arm": "added up to 0",
    "agent.explore(math.nan, 0)": "a chance was NaN",
    "agent.arms": "it chose an arm that does not exist",
    "of(-1, I64)": "it chose an arm that does not exist",
    "of(0.5, F64)": "it chose an arm that does not exist",
    "of(math.nan, F64)": "it chose an arm that does not exist",
}
PASSED_OVER = "where(agent.t <= agent.arms, agent.t - 1, agent.highest(lambda arm: arm.total / arm.n))"


@pytest.mark.parametrize(("arms", "keys"), [(13, {}), (2, {"method": "exact", "runs": None})])
def test_a_nan_or_a_missing_arm_fails_the_experiment_unless_it_is_passed_over(probe, arms, keys):
    agent = probe(by_case(*FAULTS, PASSED_OVER))

    def played(case):
        return last(spec(coins(*[0] * (arms - 1), 1), agent | {"case": case}, steps=15, **keys))

    for case, cause in enumerate(FAULTS.values()):
        with pytest.raises(SimulationError, match=f"the agent 'probe' failed: .*{cause}"):
            played(case)
    assert played(len(FAULTS)).regret == arms - 1


@pytest.mark.parametrize(
    "choice", ["agent.any_arm() == agent.any_arm()", "agent.highest(lambda arm: agent.chance(0.5))"]
)
def test_draws_that_were_once_alike_are_not_passed_off_as_the_first_engine_s(probe, choice):
    with pytest.raises(BanditgridError, match="same draw twice"):
        run(spec(None, probe(f"return {choice}"), engine_version=1))


def test_a_score_may_be_the_other_arm_s_weighted_guess(install):
    """The higher guess is the first arm's, and it keeps the second arm, which never pays, in play for ever."""
    choice = "        return agent.highest(lambda arm: agent.arm(1 - arm.index).q)\n"
    install("probe", HEAD.replace("(Policy)", "(Guessing)") + choice, "Probe")
    agent = {"policy": "probe", "initial": [0.6, 0.5], "initial_weight": 1}
    assert last(spec(coins(1, 0), agent, steps=15)).regret == 15


def test_writing_to_a_missing_arm_fails_the_experiment(probe):
    agent = probe("put(agent.any_arm() + 1_000_000_000, {agent.per_arm('mark'): 1}, agent.t > 5)\nreturn 0")
    assert last(spec(coins(*[0] * 13), agent, steps=5)).regret == 0
    with pytest.raises(SimulationError, match="it wrote to an arm that does not exist"):
        run(spec(coins(*[0] * 13), agent, steps=6))


def test_an_arm_may_be_read_in_a_branch_and_again_after_it(probe):
    agent = probe("arm = agent.arm(0)\nwith when(agent.t > 1):\n    arm.n\nreturn arm.n >= 3")
    assert last(spec(coins(0, 1), agent)).regret == 3


# The line at fault ends in a comment with a part of the cause.
MISTAKES = [
    "agent.put(0, {agent.per_arm('mark'): 1})  # is a function",
    "return agent.highest(agent.keep(lambda arm: agent.log_t / arm.n))  # the step",
    "log_t = agent.log_t\nreturn agent.highest(agent.keep(lambda arm: log_t))  # the step",
    "with when(agent.arm(0).q > 0):\n    n = agent.arm(0).n\nreturn n > 1  # in a Variable",
    "if agent.t > 1:  # use where()\n    return 0",
    "return where(agent.t, 0, 1)  # a condition is needed",
    "with when(agent.t):  # a condition is needed\n    pass",
    "return sqrt(agent.any_arm())  # takes a real number",
    "return agent.highest(lambda arm: arm.mean)  # no attribute 'mean'",
    "return agent.highest(lambda arm: None)  # a number is needed",
    "return [][0]  # IndexError",
    "for index in span(0, 2): break  # cannot leave a loop\nreturn 0",
]


@pytest.mark.parametrize("arms", [2, 13])
@pytest.mark.parametrize("body", MISTAKES)
def test_a_mistake_refuses_the_spec_with_its_line(probe, body, arms):
    [(number, line)] = [(number, line) for number, line in enumerate((HEAD + body).split("\n"), 1) if "#" in line]
    problem = refusal(spec(coins(*[0.5] * arms), probe(body)))
    place, _, cause = problem.detail.partition(f"`{line.strip()}`: ")
    assert problem.pointer == "/agents/0/policy"
    assert place == f"the policy 'probe' has a mistake in probe.py, line {number}: "
    assert line.partition("# ")[2] in cause
    assert "\n" not in cause


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("return agent.random.normal() > 0", "endless outcomes"),
        ("return agent.value('last').value", "a memory of its own"),
        ("pass", "must return an arm"),
    ],
)
def test_the_exact_method_refuses_what_it_cannot_follow(probe, body, cause):
    assert cause in refusal(spec(None, probe(body), method="exact", runs=None)).detail
