from collections.abc import Callable
from functools import partial
from typing import Literal

from banditgrid.core.lanes.maths import log, log1p  # quicker than the toolkit's, which check for NaN
from banditgrid.core.toolkit import (
    F32,
    LARGEST,
    Agent,
    Amount,
    Arm,
    Policy,
    Value,
    Variable,
    exp,
    minimum,
    sqrt,
    when,
    where,
)


class KlUcb(Policy):
    """Untried arms first, and then the highest q with N kl(Q, q) <= ln t.

    The score is y = -ln(1 - q), which tells bounds near 1 apart. kl is convex in y, so Newton's method falls steadily
    from the least of four known upper bounds.
    """

    policy: Literal["kl_ucb"]

    unit_rewards = solvable = True

    def choose(self, agent: Agent) -> Value:
        entropy = agent.keep(lambda arm: -_x_log_x(arm.q) - _x_log_x(1 - arm.q))
        share, log_t, largest = agent.keep(lambda arm: 1 / arm.n), agent.log_t, LARGEST[agent.kind]

        def start(arm: Arm) -> Value:
            p, d = arm.q, log_t * share(arm)
            q = p + minimum(sqrt(d * minimum(0.5, 2 * (1 - p))), d + sqrt(d * (d + 2 * p)))
            y = minimum((d + entropy(arm)) / (1 - p), where(q < 1, -log1p(-q), largest))
            return arm.if_tried(where(p < 1, where(p > 0, y, d), largest))

        def closer(bound: Callable[[Arm], Value], arm: Arm) -> Value:
            p, y = arm.q, Variable(bound(arm))
            with when(unsolved := (p > 0) & (p < 1) & (y.value < largest)):
                q = 1 - exp(-y.value)
                excess = (1 - p) * y.value - p * log(q) - (log_t * share(arm) + entropy(arm))
                y.value -= where(unsolved & (q > p), excess * q / (q - p), 0)
            return y.value

        bound = agent.table(start)
        for _ in range(4 if agent.kind == F32 else 6):
            bound = agent.table(partial(closer, bound))
        return agent.highest(bound)

    def nanoseconds(self, arms: Amount) -> Amount:
        return 4 + 2 * arms


def _x_log_x(x: Value) -> Value:
    return where(x > 0, x * log(x), 0)
