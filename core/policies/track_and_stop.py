import math
from functools import partial
from typing import Literal

from banditgrid.core.toolkit import (
    F64,
    Agent,
    Amount,
    Arm,
    Lookup,
    PerArm,
    Policy,
    Value,
    coarse,
    entropy,
    log,
    maximum,
    minimum,
    span,
    sqrt,
    when,
    where,
)

_TIE = 1e-6  # the divergence of closer means is lost in rounding
_NEWTON_STEPS = 4


class TrackAndStop(Policy):
    """Untried arms first; the least pulled if its N <= sqrt(n) - K/2; and otherwise the highest w* - N/n.

    n is the sum of all N, and w* the shares that would prove the leader best soonest, if each Q were true. Tied
    leaders share evenly. D-tracking of Garivier and Kaufmann (2016).
    """

    policy: Literal["track_and_stop"]

    unit_rewards = solvable = True

    def choose(self, agent: Agent) -> Value:
        n, best, part = agent.total(lambda arm: arm.n), agent.best, agent.scratch(F64)
        starved = -agent.greatest(lambda arm: -arm.n) <= maximum(sqrt(n) - agent.arms / 2, 0)
        alone = agent.total(lambda arm: ~_trails(arm, best)) == 1
        with when(alone & ~starved):
            _solve(agent, best, part)
        weight = agent.table(lambda arm: where(_trails(arm, best), where(alone, arm[part] / (1 - arm[part]), 0), 1))
        scale = n / agent.total(weight)
        return agent.highest(lambda arm: where(starved, 0, coarse(scale * weight(arm), 16)) - arm.n)

    def fits_32_bits(self, lookup: Lookup) -> bool:
        return False

    def nanoseconds(self, arms: Amount) -> Amount:
        return 2 + 3.5 * arms


def _trails(arm: Arm, best: Value) -> Value:
    return arm.q < best - _TIE


def _solve(agent: Agent, best: Value, part: PerArm) -> None:
    """Set each arm's `part` s of its own and the leader's w*, by their theorem 5.

    Let m be the two arms' pooled mean, u = kl(best, m) and v = kl(Q, m). All arms must give the same evidence
    u + v s / (1 - s), and the ratios u / v must sum to 1. Newton's method solves for every s at once, from about what
    normal arms would need. No s can pass 1 - 1/e.
    """
    own_entropy, best_entropy = agent.keep(lambda arm: entropy(arm.q)), entropy(best)
    trails = partial(_trails, best=best)
    evidence, lever, ratio, pull = (agent.scratch(F64) for _ in range(4))

    def difficulty(arm: Arm) -> Value:
        middle, gap = 0.5 * (best + arm.q), best - arm.q
        return where(trails(arm), middle * (1 - middle) / (gap * gap), 0)

    need = agent.table(difficulty)
    hardest = agent.greatest(need)
    norm = hardest + sqrt(agent.total(lambda arm: need(arm) * need(arm)))
    for arm in agent.each_arm(unroll=False):
        part[arm.index] = need(arm) / norm
    for _ in span(0, _NEWTON_STEPS):
        for arm in agent.each_arm(unroll=False):
            s, gap = arm[part], best - arm.q
            m = best - s * gap
            log_win, log_loss, variance = log(m), log(1 - m), m * (1 - m)
            u = -best_entropy - log_loss - best * (log_win - log_loss)
            v = -own_entropy(arm) - log_loss - arm.q * (log_win - log_loss)
            unit = 1 / (v * (1 - s) * variance)  # one division serves for three
            per_v, mixed = unit * (1 - s) * variance, s * v + (1 - s) * u
            evidence[arm.index] = mixed * unit * v * variance
            lever[arm.index] = (1 - s) * (1 - s) * per_v  # ds / d evidence
            slope = gap * gap * mixed * per_v * unit * (1 - s)  # d ratio / ds
            ratio[arm.index], pull[arm.index] = (where(trails(arm), x, 0) for x in (u * per_v, slope * arm[lever]))
        ratios = agent.total(lambda arm: arm[ratio])
        weighted = agent.total(lambda arm: where(trails(arm), arm[pull] * arm[evidence], 0))
        level = (weighted + 2 * (sqrt(ratios) - ratios)) / agent.total(lambda arm: arm[pull])
        for arm in agent.each_arm(unroll=False):
            moved = arm[part] + (level - arm[evidence]) * arm[lever]
            part[arm.index] = minimum(maximum(moved, 0.1 * arm[part]), 1 - 1 / math.e)
