"""The ridge model against a direct solve, and what a plug-in can read."""

import numpy as np
import pytest

from banditgrid.core.errors import SimulationError
from tests.core.contexts.support import LINUCB, linear, on, solved, table
from tests.core.support import UNIFORM, assert_near, games, last, planned, refusal, run

READERS = '''
from typing import Annotated, Literal

from banditgrid.core.toolkit import REAL, WHOLE, Contextual, Number, Policy, Variable, span, where


class Probe(Contextual):
    """Pulls arm 0, and fails unless its last prediction is the given one."""

    policy: Literal["probe"]
    mean: Annotated[Number, REAL]
    width: Annotated[Number, REAL]
    digits: Annotated[Number, WHOLE]

    def choose(self, agent):
        arm, (mean, width) = agent.arm(0), agent.model.predict()
        expected, allowed = agent.number(self.width), agent.number(self.width) * 10.0**-self.digits
        right = (abs(mean(arm) - agent.number(self.mean)) < allowed) & (abs(width(arm) - expected) < allowed)
        agent.fail_where((agent.t == agent.steps) & ~right, "another prediction")
        return 0


class Summing(Contextual):
    """Pulls arm 1 if the features add up to more than 0. It fails if a pull comes back with another context."""

    policy: Literal["summing"]

    def choose(self, agent):
        total = Variable.in_lanes(0, agent.kind)
        for index in span(0, agent.context.size):
            total.value += agent.context[index]
        agent.note("first", agent.context[0])
        return total.value > 0

    def learn(self, agent, pull):
        beyond = pull.context[pull.context.size]
        agent.fail_where((pull.context[0] != pull.noted("first")) | (beyond == beyond), "another context")


class Blind(Policy):
    policy: Literal["blind"]

    def choose(self, agent):
        return agent.context[0] > 0
'''


def collinear(rows, rng):
    """Three 0/1 columns that add up to the intercept, a number, and that number again."""
    number = rng.standard_normal((rows, 1)).astype(np.float32)
    return np.hstack([np.eye(3)[rng.integers(3, size=rows)], number, number])


@pytest.mark.parametrize(
    ("steps", "unit", "ridge", "narrow", "digits"),
    [(10**6, 1, 1, False, 6), (10**6, 1e6, 1e-6, False, 3), (65_000, 1, 1, True, 2), (1000, 64, 1, True, 2)],
)
def test_the_model_stays_accurate_with_collinear_columns(install, steps, unit, ridge, narrow, digits):
    """Errors are measured in widths, which shrink as the model learns."""
    install("readers", READERS, "Probe")
    rng = np.random.default_rng(1)
    features = collinear(steps, rng) * [1, 1, 1, *[2.0 ** round(np.log2(unit))] * 2]
    rewards = rng.random(steps) < 0.2 + 0.5 * features[:, 0] + 0.2 * (features[:, 3] > 0)
    contexts, bandit = np.c_[features, np.ones(steps)], table(features, np.zeros(steps, int), rewards, order="file")
    mean, width = solved(contexts[:-1], rewards[:-1], contexts[-1], ridge)
    probe = {"policy": "probe", "mean": mean, "width": width, "digits": digits, "ridge": ridge}
    data = on(bandit, probe, runs=1, steps=steps, record={"points": 1})
    assert planned(data).variants.narrow.tolist() == [narrow]
    assert last(data).average_reward == pytest.approx(rewards.mean())
    with pytest.raises(SimulationError, match="another prediction"):
        run(data | {"agents": [probe | {"mean": mean + 3 * width * 10.0**-digits}]})


@pytest.mark.parametrize(
    ("arms", "agent", "best", "keys"),
    [
        (3, LINUCB | {"alpha": 0.7, "ridge": 2}, "lowest", {}),
        (11, LINUCB | {"alpha": 0.7, "intercept": False}, "highest", {"feedback": {"batch": 3, "delay": 2}}),
        (14, {"policy": "linear_greedy", "burn_in": 28}, "highest", {}),
    ],
)
def test_each_pull_has_the_best_score_of_a_direct_solve(arms, agent, keys, best):
    rng, steps = np.random.default_rng(2), 120
    features, labels, sign = collinear(40, rng), rng.permutation(40) % arms, 1 if best == "highest" else -1
    contexts = np.tile(np.c_[features, np.ones((40, int(agent.get("intercept", True))))], (3, 1))
    played = games(on(table(features, labels, order="file") | {"best": best}, agent, steps=steps, **keys), [0, 5])
    batch, delay = keys.get("feedback", {"batch": 1, "delay": 0}).values()
    for pulls, rewards in zip(played.pulls, played.rewards, strict=True):
        np.testing.assert_array_equal(rewards, pulls == np.tile(labels, 3))
        for step in range(agent.get("burn_in", 0), steps):
            known = np.arange(steps) < step // batch * batch - delay
            owns = (known & (pulls == arm) for arm in range(arms))
            means, widths = np.array(
                [solved(contexts[own], rewards[own], contexts[step], agent.get("ridge", 1)) for own in owns]
            ).T
            scores = sign * means + agent.get("alpha", 0) * widths
            assert scores[pulls[step]] > scores.max() - 1e-5


@pytest.mark.parametrize("forgetting", [{"world": {"turnover": 1}}, {"restart": {"window": 2, "threshold": 0}}])
def test_the_model_forgets_with_its_agent(install, forgetting):
    """Its one arm is replaced at every step, or it restarts at every second: at an odd step it has only its prior."""
    install("readers", READERS, "Probe")
    probe = {"policy": "probe", "mean": 0, "width": 1, "digits": 5, "ridge": 4, "restart": forgetting.get("restart")}
    context = {"context": {"size": 3, "family": "constant", "value": 1}}
    assert last(linear(probe, count=1, steps=9, world=context | forgetting.get("world", {}))).regret == 0
    with pytest.raises(SimulationError, match="another prediction"):
        run(linear(probe | {"restart": None}, count=1, steps=9, world=context))


def test_a_plug_in_reads_the_context_of_the_step_and_of_a_late_pull(install):
    install("readers", READERS, "Summing")
    arms = [{"family": "constant", "value": [0, {"weights": [1, 1, 1]}]}]
    data = linear({"policy": "summing", "intercept": False}, UNIFORM, runs=2000, feedback={"delay": 3})
    rows = run(data | {"bandit": data["bandit"] | {"arms": arms}})["summary"]
    assert_near(rows, "regret", [0, 10 * np.sqrt(3 / (2 * np.pi))])


def test_a_plug_in_that_is_not_contextual_is_told_so(install):
    install("readers", READERS, "Blind")
    assert "only a subclass of Contextual" in refusal(linear({"policy": "blind"})).detail
