import math
from collections.abc import Iterator
from typing import Literal

import numpy as np

from banditgrid.core.toolkit import (
    F64,
    Agent,
    Amount,
    Arm,
    Fault,
    Lookup,
    PerArm,
    Policy,
    Survivors,
    Value,
    Verdict,
    floor,
    log,
    put,
    when,
    where,
)


class SequentialHalving(Policy):
    """R = ceil(log2 K) rounds, in which each of m survivors gets floor(steps / (m R)) pulls.

    The better ceil(m / 2) by that round's means go on, and the last one wins. Karnin, Koren and Somekh (2013).
    """

    policy: Literal["sequential_halving"]

    fixed_budget = True

    def choose(self, agent: Agent) -> Value:
        return Survivors(agent).next()

    def forget(self, agent: Agent, arm: Value, only: Value) -> None:
        put(arm, dict.fromkeys(_of_earlier_rounds(agent), 0), only)

    def verdict(self, agent: Agent) -> Verdict:
        survivors, end, (n, total) = Survivors(agent), agent.value("round's end"), _of_earlier_rounds(agent)

        def length() -> Value:
            rounds = floor(log(agent.arms.to(F64) - 0.5) / math.log(2)).to(agent.kind) + 1
            return survivors.count * floor(agent.steps / (survivors.count * rounds))

        def mean_of_the_round(arm: Arm) -> Value:
            """Its rewards may all be late."""
            return where(arm.n > arm[n], (arm.total - arm[total]) / (arm.n - arm[n]), arm.q)

        with when(agent.t == 1, likely=False):
            end.value = length()
        with when((agent.t >= end.value) & (survivors.count > 1), likely=False):
            survivors.drop_lowest(floor(0.5 * survivors.count), mean_of_the_round)
            for arm in agent.each_arm(unroll=False):
                put(arm.index, {n: arm.n, total: arm.total})
            end.value = agent.t + length()
        return survivors.verdict()

    def faults(self, lookup: Lookup) -> Iterator[Fault]:
        yield from super().faults(lookup)
        short = lookup("steps") < lookup("arms") * np.ceil(np.log2(lookup("arms")))
        yield short, "policy", "sequential_halving needs at least K x ceil(log2 K) steps, to pull each arm in a round"

    def nanoseconds(self, arms: Amount) -> Amount:
        return np.minimum(0.2 + 0.05 * arms, 1.5)


def _of_earlier_rounds(agent: Agent) -> tuple[PerArm, PerArm]:
    return agent.per_arm("earlier n"), agent.per_arm("earlier total")
