from typing import Literal

from banditgrid.core.toolkit import Agent, Amount, Policy, Value, kl_upper_bounds


class KlUcb(Policy):
    """Untried arms first, and then the highest q with N kl(Q, q) <= ln t (Garivier and Cappé, 2011)."""

    policy: Literal["kl_ucb"]

    unit_rewards = solvable = True

    def choose(self, agent: Agent) -> Value:
        return agent.highest(kl_upper_bounds(agent, agent.log_t))

    def nanoseconds(self, arms: Amount) -> Amount:
        return 4 + 2 * arms
