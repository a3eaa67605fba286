import math
from typing import Annotated, Literal

from banditgrid.core.toolkit import (
    BOOL,
    F64,
    FRACTION,
    U32,
    Agent,
    Amount,
    Domain,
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
_SHARE = Domain("between 0 and 1", 0, 1)


class Exp3(Policy):
    """Exp3 of Auer, Cesa-Bianchi, Freund and Schapire (2002), which explores with probability `gamma`.

    With `share` it is their Exp3.S: after each update, every weight gains e x `share` / K times their sum before it.
    Without, the logarithms of the weights are the truth, so that an arm can come back from any distance. The weights
    are kept beside them, and both are scaled down now and then.
    """

    policy: Literal["exp3"]
    gamma: Annotated[Number, FRACTION]
    share: Annotated[Number, _SHARE] = 0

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
        gain = agent.number(self.gamma, F64) * pull.reward / (pull.noted("chance") * agent.arms)
        if self.share != 0:
            with when(pull.counts & self._shares(agent)):
                unit = 1 / agent.total(lambda arm: arm[weights], agent.kind)
                put(pull.arm, {weights: weights[pull.arm] * exp(gain.to(agent.kind))})
                for arm in agent.each_arm():
                    put(arm.index, {weights: arm[weights] * unit + math.e * agent.number(self.share) / agent.arms})
        with when(~self._shares(agent)):
            raised = logs[pull.arm] + gain
            put(pull.arm, {logs: raised, weights: exp(raised.to(agent.kind))}, pull.counts)
            with when(heavy := pull.counts & (raised > _HEAVIEST), likely=False):
                _scale_down(agent, raised, heavy)

    def _shares(self, agent: Agent) -> Value:
        return of(False, BOOL) if self.share == 0 else agent.number(self.share) > 0

    def forget(self, agent: Agent, arm: Value, only: Value) -> None:
        logs, weights = _columns(agent)
        top = Variable.in_lanes(-1e300, F64)
        for other in agent.each_arm():
            top.value = where(arm == of(other.index, U32), top.value, maximum(other[logs], top.value))
        _scale_down(agent, top.value, only & ~self._shares(agent))
        mean = where(agent.arms > 1, agent.mean_of_others(arm, lambda other: other[weights]), 1)
        put(arm, {logs: log(mean), weights: mean}, only)

    def nanoseconds(self, arms: Amount) -> Amount:
        return 0.7 + 1.8 * super().nanoseconds(arms) + (self.share != 0) * 0.06 * arms


def _columns(agent: Agent) -> tuple[PerArm, PerArm]:
    return agent.per_arm("log weight", F64), agent.per_arm("weight", initial=1)


def _scale_down(agent: Agent, by: Value, only: Value) -> None:
    logs, weights = _columns(agent)
    for arm in agent.each_arm(unroll=False):
        lowered = arm[logs] - by
        put(arm.index, {logs: lowered, weights: exp(lowered.to(agent.kind))}, only)
