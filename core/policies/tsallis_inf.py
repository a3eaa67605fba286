from collections.abc import Callable
from typing import Literal

from banditgrid.core.toolkit import F64, Agent, Amount, Arm, PerArm, Policy, Pull, Value, put, root, sqrt


class TsallisInf(Policy):
    """Each arm with probability t / (L - x)², where x lies below every L and makes these sum to 1.

    An arm's L sums (1 - reward) / its probability over its pulls. Zimmert and Seldin (2021), with their learning rate
    of 2 / sqrt(t). The unknown here is (least L - x) / sqrt(t), which is between 1 and sqrt(K) and changes slowly.
    """

    policy: Literal["tsallis_inf"]

    unit_rewards = True

    def choose(self, agent: Agent) -> Value:
        lag, offset = _lags(agent), agent.value("offset", initial=1)

        def excess(guess: Value) -> tuple[Value, Value]:
            """Of the sum's inverse root, which is nearly a straight line."""
            inverse = agent.table(lambda arm: 1 / (lag(arm) + guess))
            squares = agent.total(lambda arm: inverse(arm) * inverse(arm), agent.kind)
            cubes = agent.total(lambda arm: inverse(arm) * inverse(arm) * inverse(arm), agent.kind)
            return squares * (1 - sqrt(squares)), cubes

        offset.value = found = root(excess, offset.value, 1e-2, 0.5)
        lottery = agent.in_proportion(weight := agent.table(_weights(lag, found)))
        agent.note("chance", weight(agent.arm(lottery.arm)) / lottery.total)
        return lottery.arm

    def overruled(self, agent: Agent, arm: Value, say: Value) -> None:
        weight = _weights(_lags(agent), agent.value("offset").value)
        agent.note("chance", say * weight(agent.arm(arm)) / agent.total(weight) + (1 - say) / agent.arms)

    def learn(self, agent: Agent, pull: Pull) -> None:
        gains = _gains(agent)
        put(pull.arm, {gains: gains[pull.arm] - (1 - pull.reward) / pull.noted("chance")}, pull.counts)

    def forget(self, agent: Agent, arm: Value, only: Value) -> None:
        gains = _gains(agent)
        put(arm, {gains: agent.mean_of_others(arm, lambda other: other[gains])}, only)

    def nanoseconds(self, arms: Amount) -> Amount:
        return 1.1 + 0.38 * arms


def _gains(agent: Agent) -> PerArm:
    return agent.per_arm("minus L", F64)


def _lags(agent: Agent) -> Callable[[Arm], Value]:
    """(L - least L) / sqrt(t)"""
    gains, scale = _gains(agent), 1 / sqrt(agent.t)
    top = agent.greatest(lambda arm: arm[gains])
    return agent.table(lambda arm: (top - arm[gains]).to(agent.kind) * scale)


def _weights(lag: Callable[[Arm], Value], offset: Value) -> Callable[[Arm], Value]:
    return lambda arm: 1 / ((lag(arm) + offset) * (lag(arm) + offset))
