from typing import Literal

from banditgrid.core.toolkit import (
    F32,
    LARGEST,
    Agent,
    Policy,
    Value,
    Variable,
    exp,
    log,
    log1p,
    minimum,
    span,
    sqrt,
    where,
)


class KlUcb(Policy):
    """Untried arms first, and then the highest q with N kl(Q, q) <= ln t."""

    policy: Literal["kl_ucb"]

    unit_rewards = solvable = True

    def choose(self, agent: Agent) -> Value:
        entropy, log_t = agent.keep(lambda arm: -_x_log_x(arm.q) - _x_log_x(1 - arm.q)), agent.log_t
        return agent.highest(lambda arm: arm.if_tried(_bound(arm.q, entropy(arm), log_t / arm.n)))

    def nanoseconds(self) -> float:
        return 3.0


def _x_log_x(x: Value) -> Value:
    return where(x > 0, x * log(x), 0)


def _bound(p: Value, entropy: Value, divergence: Value) -> Value:
    """y = -ln(1 - q) for the q above p with kl(p, q) = divergence. Unlike q, it tells bounds near 1 apart.

    kl is convex in y, so Newton's method falls steadily from the least of four known upper bounds.
    """
    level = divergence + entropy
    above = minimum(sqrt(divergence * minimum(0.5, 2 * (1 - p))), divergence + sqrt(divergence * (divergence + 2 * p)))
    y = Variable(minimum(level / (1 - p), where(p + above < 1, -log1p(-(p + above)), LARGEST[p.kind])))
    for _ in span(0, 4 if p.kind == F32 else 6):
        q = 1 - exp(-y.value)
        y.value -= where(q > p, ((1 - p) * y.value - p * log(q) - level) * q / (q - p), 0)
    return where(p < 1, where(p > 0, y.value, divergence), LARGEST[p.kind])
