from typing import Literal

from banditgrid.core.toolkit import Agent, Amount, Policy, Value


class AnyArm(Policy):
    """Any arm: the plain A/B test."""

    policy: Literal["uniform"]

    solvable = True

    def choose(self, agent: Agent) -> Value:
        return agent.any_arm()

    def nanoseconds(self, arms: Amount) -> Amount:
        return 0.0
