from typing import Literal

from banditgrid.core.lanes.maths import log  # quicker than the toolkit's, which checks for NaN
from banditgrid.core.toolkit import Agent, Amount, Arm, Policy, Value, maximum, sqrt


class Moss(Policy):
    """Untried arms first, and then the highest Q + sqrt(max(0, ln(steps / (K N))) / N)."""

    policy: Literal["moss"]

    unit_rewards = solvable = True

    def choose(self, agent: Agent) -> Value:
        @agent.keep
        def score(arm: Arm) -> Value:
            return arm.if_tried(arm.q + sqrt(maximum(0, log(agent.steps / (agent.arms * arm.n))) / arm.n))

        return agent.highest(score)

    def nanoseconds(self, arms: Amount) -> Amount:
        return 0.2 + super().nanoseconds(arms)
