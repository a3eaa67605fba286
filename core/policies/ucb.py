import math
from typing import Annotated, Literal

from banditgrid.core.lanes.maths import inverse_root  # quicker than the toolkit's, which checks for NaN
from banditgrid.core.toolkit import (
    NON_NEGATIVE,
    TIMED,
    Agent,
    Amount,
    Fading,
    Guessing,
    Number,
    Value,
    fused,
    sqrt,
    uses_t,
    where,
)


class Ucb(Guessing, Fading):
    """Untried arms first, and then the highest Q + `c` sqrt(ln t / N)."""

    policy: Literal["ucb"]
    c: Annotated[Number, NON_NEGATIVE, TIMED] = math.sqrt(2)

    solvable = True

    def choose(self, agent: Agent) -> Value:
        if uses_t(self.c):
            width, reach = agent.keep(lambda arm: inverse_root(arm.n)), agent.number(self.c) * sqrt(agent.log_t)
            return agent.highest(lambda arm: arm.if_tried(fused(reach, width(arm), arm.q)))
        bonus = agent.keep(lambda arm: arm.if_tried(agent.number(self.c) * inverse_root(arm.n)))
        log_t = agent.log_t  # while it is 0, an arm is untried, and 0 times its infinite bonus would be NaN
        reach = where(log_t > 0, sqrt(log_t), 1)
        return agent.highest(lambda arm: fused(reach, bonus(arm), arm.q))

    def nanoseconds(self, arms: Amount) -> Amount:
        return 0.05 + 0.1 * arms
