import math
from typing import Annotated, Literal

from banditgrid.core.toolkit import (
    NON_NEGATIVE,
    Agent,
    Amount,
    Fading,
    Guessing,
    Number,
    Value,
    fused,
    inverse_root,
    sqrt,
    where,
)


class Ucb(Guessing, Fading):
    """Untried arms first, and then the highest Q + c sqrt(ln t / N)."""

    policy: Literal["ucb"]
    c: Annotated[Number, NON_NEGATIVE] = math.sqrt(2)

    solvable = True

    def choose(self, agent: Agent) -> Value:
        estimate = agent.keep(lambda arm: arm.if_tried(arm.q))
        doubt = agent.keep(lambda arm: where(arm.n > 0, inverse_root(arm.n), 0))
        reach = agent.number(self.c) * sqrt(agent.log_t)
        return agent.highest(lambda arm: fused(reach, doubt(arm), estimate(arm)))

    def nanoseconds(self, arms: Amount) -> Amount:
        return 0.05 + 0.1 * arms
