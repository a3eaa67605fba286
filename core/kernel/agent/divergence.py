"""The divergence of two coins, and the confidence bounds that it gives."""

from functools import partial

from banditgrid.core.kernel.agent.agent import Agent
from banditgrid.core.kernel.agent.estimates import Arm, Score
from banditgrid.core.kernel.agent.scope import Variable, when
from banditgrid.core.lanes.maths import LARGEST, exp, log, log1p, minimum, sqrt
from banditgrid.core.lanes.values import F32, Operand, Value, alike, where
from banditgrid.core.spec.functions import IN_KERNELS


def kl(p: Operand, q: Operand) -> Value:
    return IN_KERNELS.kl(*alike(p, q))


def entropy(p: Value) -> Value:
    """Of a coin. kl(p, q) is -entropy(p) - p ln q - (1 - p) ln(1 - q), so keeping it saves two logarithms."""
    return -_x_log_x(p) - _x_log_x(1 - p)


def _x_log_x(x: Value) -> Value:
    return where(x > 0, x * log(x), 0)


def kl_upper_bounds(agent: Agent, level: Value) -> Score:
    """For each arm, the highest q with N kl(Q, q) <= `level`, as y = -ln(1 - q). It is infinite while N is 0.

    y tells bounds near 1 apart. kl is convex in y, so Newton's method falls steadily from the least of four known
    upper bounds.
    """
    own_entropy, share = agent.keep(lambda arm: entropy(arm.q)), agent.keep(lambda arm: 1 / arm.n)
    largest = LARGEST[agent.kind]

    def start(arm: Arm) -> Value:
        p, d = arm.q, level * share(arm)
        q = p + minimum(sqrt(d * minimum(0.5, 2 * (1 - p))), d + sqrt(d * (d + 2 * p)))
        y = minimum((d + own_entropy(arm)) / (1 - p), where(q < 1, -log1p(-q), largest))
        return arm.if_tried(where(p < 1, where(p > 0, y, d), largest))

    def closer(bound: Score, arm: Arm) -> Value:
        p, y = arm.q, Variable(bound(arm))
        with when(unsolved := (p > 0) & (p < 1) & (y.value < largest)):
            q = 1 - exp(-y.value)
            excess = (1 - p) * y.value - p * log(q) - (level * share(arm) + own_entropy(arm))
            y.value -= where(unsolved & (q > p), excess * q / (q - p), 0)
        return y.value

    bound = agent.table(start)
    for _ in range(4 if agent.kind == F32 else 6):
        bound = agent.table(partial(closer, bound))
    return bound
