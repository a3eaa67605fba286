from collections.abc import Iterator
from typing import Literal

import numpy as np

from banditgrid.core.toolkit import (
    U32,
    Agent,
    Amount,
    BetaPrior,
    Cost,
    Fault,
    Floats,
    Lookup,
    Precomputed,
    Value,
    jit,
    of,
    where,
)

_Prior = float | tuple[float, ...]
_THIRD = pow(3, -1, 2**32)  # of a word that is a multiple of 3


class BayesOptimal(BetaPrior):
    """Of two Bernoulli arms, the pull with the most expected wins by the last step (Bellman, 1956; Jacko, 2019).

    The second arm's advantage grows with its wins (Berry, 1972). So for all else that is known, a table only holds
    from how many wins on it ties, and in the next 16 bits from how many on it is better.
    """

    policy: Literal["bayes_optimal"]

    solvable = bernoulli_only = True

    def precomputed(self, mirrored: bool) -> Precomputed:
        return Precomputed(_table, _cost, ["steps", *self.prior(mirrored)])

    def choose(self, agent: Agent) -> Value:
        first, second = agent.arm(0), agent.arm(1)
        own, both, wins = first.n.to(U32), first.n.to(U32) + second.n.to(U32), second.total.to(U32)
        before = (both * (both + 1) >> 1) * ((both + 2) * _THIRD) + (own * (own + 1) >> 1)
        entry = (agent.precomputed(before + first.total.to(U32)) + 2**52).reinterpreted().to(U32)
        advantage = where(wins >= entry >> 16, of(1, agent.kind), where(wins >= entry & 0xFFFF, 0, -1))
        return agent.highest(lambda arm: advantage * arm.index)

    def faults(self, lookup: Lookup) -> Iterator[Fault]:
        yield from super().faults(lookup)
        yield lookup("arms") != 2, "policy", "bayes_optimal needs exactly two arms; gittins takes any number"

    def nanoseconds(self, arms: Amount) -> Amount:
        return 0.8


def _cost(steps: float, *_: _Prior) -> Cost:
    return Cost(16 * (steps + 2) ** 3 / 6, 1e-9 * (steps + 50) ** 4 / 24)


def _table(steps: float, a: _Prior, b: _Prior) -> Floats:
    return _backwards(int(steps), *np.broadcast_to(a, 2), *np.broadcast_to(b, 2))


@jit("f8[::1](i8, f8, f8, f8, f8)")
def _backwards(steps: int, first_a: float, second_a: float, first_b: float, second_b: float) -> Floats:
    """`values` are the wins still to come, as [pulls of the first arm][its wins][the second's wins]."""
    table, starts = np.empty(steps * (steps + 1) * (steps + 2) // 6), np.zeros(steps + 2, np.int64)
    for own in range(steps + 1):
        starts[own + 1] = starts[own] + (own + 1) * (steps - own + 1)
    values, chances, found = np.zeros(starts[-1]), np.empty(steps), np.empty(steps)
    for both in range(steps - 1, -1, -1):
        for own in range(both + 1):
            states = both - own + 1
            for index in range(states):
                chances[index] = (second_a + index) / (second_a + second_b + (both - own))
            for wins in range(own + 1):
                here, lost = (
                    values[starts[own] + wins * (steps - own + 1) :],
                    values[starts[own + 1] + wins * (steps - own) :],
                )
                won, chance, worse, no_better = lost[steps - own :], (first_a + wins) / (first_a + first_b + own), 0, 0
                for index in range(states):
                    first = chance * (1 + won[index]) + (1 - chance) * lost[index]
                    second = chances[index] * (1 + here[index + 1]) + (1 - chances[index]) * here[index]
                    found[index] = max(first, second)
                    worse += first - second > 1e-13 * (first + second)
                    no_better += second - first <= 1e-13 * (first + second)
                for index in range(states):
                    here[index] = found[index]
                table[both * (both + 1) * (both + 2) // 6 + own * (own + 1) // 2 + wins] = worse + (no_better << 16)
    return table
