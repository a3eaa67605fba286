import math
from typing import Literal

from banditgrid.core.toolkit import (
    Agent,
    Amount,
    Arm,
    Lookup,
    Policy,
    Value,
    coarse,
    entropy,
    log,
    where,
)


class Imed(Policy):
    """Untried arms first, and then the lowest N kl(Q, highest Q) + ln N (Honda and Takemura, 2015)."""

    policy: Literal["imed"]

    unit_rewards = solvable = True

    def choose(self, agent: Agent) -> Value:
        log_n, own_entropy = agent.keep(lambda arm: log(arm.n)), agent.keep(lambda arm: entropy(arm.q))
        best = agent.best
        log_win, log_loss = log(best), where(best < 1, log(1 - best), -math.inf)

        def score(arm: Arm) -> Value:
            minus_kl = own_entropy(arm) + arm.q * log_win + (1 - arm.q) * log_loss
            return arm.if_tried(coarse(where(arm.q < best, arm.n * minus_kl, 0) - log_n(arm), 30))

        return agent.highest(score)

    def fits_32_bits(self, lookup: Lookup) -> bool:
        """N magnifies the rounding of kl."""
        return False

    def nanoseconds(self, arms: Amount) -> Amount:
        return 0.7 + 0.22 * arms
