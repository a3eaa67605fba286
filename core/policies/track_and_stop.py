import math
from typing import Literal

from banditgrid.core.toolkit import (
    F64,
    Agent,
    Amount,
    Arm,
    Lookup,
    Policy,
    Score,
    Value,
    coarse,
    entropy,
    log,
    maximum,
    minimum,
    span,
    sqrt,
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
        weight, n = _optimal_weights(agent), agent.total(lambda arm: arm.n)
        starved = -agent.greatest(lambda arm: -arm.n) <= maximum(sqrt(n) - agent.arms / 2, 0)
        scale = n / agent.total(weight)
        return agent.highest(lambda arm: where(starved, 0, coarse(scale * weight(arm), 16)) - arm.n)

    def fits_32_bits(self, lookup: Lookup) -> bool:
        return False

    def nanoseconds(self, arms: Amount) -> Amount:
        return 5 * arms


def _optimal_weights(agent: Agent) -> Score:
    """w* over the leader's, by their theorem 5.

    Let s be an arm's part of its own and the leader's pulls, m their pooled mean, u = kl(best, m) and v = kl(Q, m).
    All arms must give the same evidence u + v s / (1 - s), and the ratios u / v must sum to 1. Newton's method solves
    for every s at once, from about what normal arms would need. No s can pass 1 - 1/e.
    """
    best, own_entropy = agent.best, agent.keep(lambda arm: entropy(arm.q))
    best_entropy, (part, evidence, lever, ratio, pull) = entropy(best), (agent.scratch(F64) for _ in range(5))

    def trails(arm: Arm) -> Value:
        return arm.q < best - _TIE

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
            log_loss, log_odds = log(1 - m), log(m / (1 - m))
            u, v = -best_entropy - log_loss - best * log_odds, -own_entropy(arm) - log_loss - arm.q * log_odds
            evidence[arm.index], lever[arm.index] = u + v * s / (1 - s), (1 - s) * (1 - s) / v  # ds / d evidence
            slope = gap * gap * (s * v + (1 - s) * u) / (m * (1 - m) * v * v)  # d ratio / ds
            ratio[arm.index], pull[arm.index] = (where(trails(arm), term, 0) for term in (u / v, slope * arm[lever]))
        ratios = agent.total(lambda arm: arm[ratio])
        weighted = agent.total(lambda arm: where(trails(arm), arm[pull] * arm[evidence], 0))
        level = (weighted + 2 * (sqrt(ratios) - ratios)) / agent.total(lambda arm: arm[pull])
        for arm in agent.each_arm(unroll=False):
            moved = arm[part] + (level - arm[evidence]) * arm[lever]
            part[arm.index] = minimum(maximum(moved, 0.1 * arm[part]), 1 - 1 / math.e)
    tied = agent.total(lambda arm: ~trails(arm)) > 1
    return agent.table(lambda arm: where(trails(arm), where(tied, 0, arm[part] / (1 - arm[part])), 1))
