from typing import Annotated, Literal

from banditgrid.core.toolkit import (
    F64,
    FRACTION,
    U32,
    Agent,
    Amount,
    Number,
    PerArm,
    Policy,
    Pull,
    Value,
    Variable,
    exp,
    log,
    maximum,
    of,
    put,
    when,
    where,
)

_HEAVIEST = 30


class Exp3(Policy):
    """Exp3 of Auer, Cesa-Bianchi, Freund and Schapire (2002), which explores with probability `gamma`.

    The logarithms of the weights are the truth, so that an arm can come back from any distance. The weights are kept
    beside them, and both are scaled down now and then.
    """

    policy: Literal["exp3"]
    gamma: Annotated[Number, FRACTION]

    unit_rewards = True

    def choose(self, agent: Agent) -> Value:
        _, weights = _columns(agent)
        lottery = agent.in_proportion(lambda arm: arm[weights])
        arm = agent.explore(agent.number(self.gamma, F64), lottery.arm)
        agent.note("chance", self._chance(agent, weights[arm], lottery.total))
        return arm

    def overruled(self, agent: Agent, arm: Value, say: Value) -> None:
        _, weights = _columns(agent)
        own = self._chance(agent, weights[arm], agent.total(lambda other: other[weights]))
        agent.note("chance", say * own + (1 - say) / agent.arms)

    def _chance(self, agent: Agent, weight: Value, total: Value) -> Value:
        gamma = agent.number(self.gamma, F64)
        return (1 - gamma) * weight / total + gamma / agent.arms

    def learn(self, agent: Agent, pull: Pull) -> None:
        logs, weights = _columns(agent)
        raised = logs[pull.arm] + agent.number(self.gamma, F64) * pull.reward / (pull.noted("chance") * agent.arms)
        put(pull.arm, {logs: raised, weights: exp(raised.to(agent.kind))}, pull.counts)
        with when(heavy := pull.counts & (raised > _HEAVIEST), likely=False):
            _scale_down(agent, raised, heavy)

    def forget(self, agent: Agent, arm: Value, only: Value) -> None:
        logs, weights = _columns(agent)
        top = Variable.in_lanes(-1e300, F64)
        for other in agent.each_arm():
            top.value = where(arm == of(other.index, U32), top.value, maximum(other[logs], top.value))
        _scale_down(agent, top.value, only)
        mean = where(agent.arms > 1, agent.mean_of_others(arm, lambda other: other[weights]), 1)
        put(arm, {logs: log(mean), weights: mean}, only)

    def nanoseconds(self, arms: Amount) -> Amount:
        return 0.7 + 1.8 * super().nanoseconds(arms)


def _columns(agent: Agent) -> tuple[PerArm, PerArm]:
    return agent.per_arm("log weight", F64), agent.per_arm("weight", initial=1)


def _scale_down(agent: Agent, by: Value, only: Value) -> None:
    logs, weights = _columns(agent)
    for arm in agent.each_arm(unroll=False):
        lowered = arm[logs] - by
        put(arm.index, {logs: lowered, weights: exp(lowered.to(agent.kind))}, only)
