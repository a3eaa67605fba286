import math
from typing import Annotated, Literal

from banditgrid.core.toolkit import (
    BOOL,
    F64,
    LEVEL,
    U32,
    Agent,
    Amount,
    Number,
    Policy,
    Value,
    Variable,
    Verdict,
    exp,
    floor,
    keep_for_kl_bounds,
    kl,
    kl_upper_bounds,
    log,
    maximum,
    of,
    when,
    where,
)


class Lucb(Policy):
    """Each arm once, and then in pairs the leader by Q and the other arm with the highest upper bound.

    An arm's bounds are the q with N kl(Q, q) = ln((ln n + 1) / `delta`), n being the sum of all N. The leader wins
    when its lower bound reaches that upper one. KL-LUCB of Kaufmann and Kalyanakrishnan (2013).
    """

    policy: Literal["lucb"]
    delta: Annotated[Number, LEVEL]

    unit_rewards = True

    def choose(self, agent: Agent) -> Value:
        keep_for_kl_bounds(agent)
        paired = where(_even(agent.t - agent.arms), agent.value("rival", U32).value, agent.value("leader", U32).value)
        return where(agent.t <= agent.arms, (agent.t - 1).to(U32), paired)

    def verdict(self, agent: Agent) -> Verdict:
        leader, rival, won = agent.value("leader", U32), agent.value("rival", U32), Variable.in_lanes(False, BOOL)
        with when((agent.t >= agent.arms) & _even(agent.t - agent.arms)):
            n = maximum(agent.total(lambda arm: arm.n, agent.kind), 1)
            level = log(log(n) + 1) - log(agent.number(self.delta, F64)).to(agent.kind)
            leader.value = agent.highest(lambda arm: where(arm.n > 0, arm.q, -math.inf))
            bound, first = kl_upper_bounds(agent, level, quick=True), agent.arm(leader.value)
            rival.value = agent.highest(lambda arm: where(of(arm.index, U32) == first.index, -math.inf, bound(arm)))
            upper = 1 - exp(-bound(agent.arm(rival.value)))
            won.value = (upper < first.q) & (first.n * kl(first.q, upper) >= level)
        return Verdict(won.value, won.value, leader.value)

    def nanoseconds(self, arms: Amount) -> Amount:
        return 2 + 1.4 * arms


def _even(number: Value) -> Value:
    return floor(0.5 * number) == 0.5 * number
