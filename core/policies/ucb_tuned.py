import math
from typing import Literal

from banditgrid.core.toolkit import Agent, Amount, Arm, Policy, Value, minimum, sqrt


class UcbTuned(Policy):
    """Untried arms first, and then the highest Q + sqrt(ln t / N x min(1/4, V + sqrt(2 ln t / N)))."""

    policy: Literal["ucb_tuned"]

    unit_rewards = solvable = True

    def choose(self, agent: Agent) -> Value:
        inverse_root_n, root = agent.keep(lambda arm: 1 / sqrt(arm.n)), sqrt(agent.log_t)

        def score(arm: Arm) -> Value:
            reach = root * inverse_root_n(arm)
            return arm.if_tried(arm.q + reach * sqrt(minimum(0.25, arm.variance + math.sqrt(2) * reach)))

        return agent.highest(score)

    def nanoseconds(self, arms: Amount) -> Amount:
        return 0.17 * arms
