import math
from collections.abc import Iterator
from typing import Literal

import numpy as np

from banditgrid.core.toolkit import (
    F64,
    Agent,
    Amount,
    Fault,
    Lookup,
    Policy,
    Survivors,
    Value,
    Verdict,
    floor,
    of,
    repeat_while,
    when,
    where,
)


class SuccessiveRejects(Policy):
    """Each phase brings the m survivors to ceil((steps - K) / (L m)) pulls each, and drops the lowest Q.

    L is 1/2 + 1/2 + 1/3 + ... + 1/K, and the last one wins. Audibert, Bubeck and Munos (2010).
    """

    policy: Literal["successive_rejects"]

    fixed_budget = True

    def choose(self, agent: Agent) -> Value:
        return Survivors(agent).next()

    def verdict(self, agent: Agent) -> Verdict:
        survivors = Survivors(agent)
        budget, spent, end = (agent.value(name, F64) for name in ("budget", "pulls of dropped arms", "phase's end"))

        def pulls() -> Value:
            return -floor(-budget.value / survivors.count * (1 - 1e-12))  # a whole quotient must not be rounded up

        with when(agent.t == 1, likely=False):
            budget.value = (agent.steps - agent.arms) / (agent.total(lambda arm: 1 / of(arm.index + 1, F64)) - 0.5)
            end.value = agent.arms * pulls()
        with repeat_while(lambda: (agent.t >= end.value) & (survivors.count > 1)):  # a phase may have no pulls
            spent.value += pulls()
            survivors.drop(agent.highest(lambda arm: where(survivors.include(arm), -arm.q, -math.inf)))
            end.value = spent.value + survivors.count * pulls()
        return survivors.verdict()

    def faults(self, lookup: Lookup) -> Iterator[Fault]:
        yield from super().faults(lookup)
        yield lookup("steps") <= lookup("arms"), "policy", "successive_rejects needs more steps than arms"

    def nanoseconds(self, arms: Amount) -> Amount:
        return np.minimum(0.1 + 0.03 * arms, 0.7 + 0.04 * arms)
