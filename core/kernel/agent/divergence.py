"""The divergence of two coins, and the confidence bounds that it gives."""

from functools import partial

from banditgrid.core.kernel.agent.agent import Agent
from banditgrid.core.kernel.agent.knowledge.estimates import Arm, Score
from banditgrid.core.kernel.agent.scope import Variable, when
from banditgrid.core.lanes.maths import LARGEST, exp, log, log1p, minimum, sqrt
from banditgrid.core.lanes.values import F32, Operand, Value, alike, where
from banditgrid.core.spec.formulas.functions import IN_KERNELS


def kl(p: Operand, q: Operand) -> Value:
    return IN_KERNELS.kl(*alike(p, q))


def entropy(p: Value) -> Value:
    """Of a coin. kl(p, q) is -entropy(p) - p ln q - (1 - p) ln(1 - q), so keeping it saves two logarithms."""
    return -_x_log_x(p) - _x_log_x(1 - p)


def _x_log_x(x: Value) -> Value:
    return where(x > 0, x * log(x), 0)


def _entropy_of(arm: Arm) -> Value:
    return entropy(arm.q)


def _share_of(arm: Arm) -> Value:
    return 1 / arm.n


def keep_for_kl_bounds(agent: Agent) -> None:
    """Only `choose` can start to keep things. Call this there, if the bounds are used later in the step."""
    for term in (_entropy_of, _share_of):
        agent.keep(term)(agent.arm(0))


def kl_upper_bounds(agent: Agent, level: Value, quick: bool = False) -> Score:
    """For each arm, the highest q with N kl(Q, q) <= `level`, as y = -ln(1 - q). It is infinite while N is 0.

    y tells bounds near 1 apart. kl is convex in y, so Newton's method falls steadily from the least of four known
    upper bounds. If `quick`, it stops at about 7 digits.
    """
    own_entropy, share, largest = agent.keep(_entropy_of), agent.keep(_share_of), LARGEST[agent.kind]

    def start(arm: Arm) -> Value:
        p, d = arm.q, level * share(arm)
        q = p + minimum(sqrt(d * minimum(0.5, 2 * (1 - p))), d + sqrt(d * (d + 2 * p)))
        y = minimum((d + own_entropy(arm)) / (1 - p), where(q < 1, -log1p(-q), largest))
        return arm.if_tried(where(p < 1, where(p > 0, y, d), largest))

    def closer(before: Score | None, bound: Score, arm: Arm) -> Value:
        p, y = arm.q, Variable(bound(arm))
        unsolved = (p > 0) & (p < 1) & (y.value < largest)
        if quick and before:
            unsolved &= before(arm) - y.value > 1e-5 * y.value
        with when(unsolved):
            q = 1 - exp(-y.value)
            excess = (1 - p) * y.value - p * log(q) - (level * share(arm) + own_entropy(arm))
            y.value -= where(unsolved & (q > p), excess * q / (q - p), 0)
        return y.value

    before, bound = None, agent.table(start)
    for _ in range(4 if agent.kind == F32 or quick else 6):
        before, bound = bound, agent.table(partial(closer, before, bound))
    return bound
