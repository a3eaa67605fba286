from typing import Literal

from banditgrid.core.toolkit import Agent, Amount, BetaPrior, Fading, Value


class Thompson(BetaPrior, Fading):
    """The highest draw from Beta(a + wins, b + losses)."""

    policy: Literal["thompson"]

    def choose(self, agent: Agent) -> Value:
        return agent.highest_draw(lambda arm: self.posterior(agent, arm))

    def nanoseconds(self, arms: Amount) -> Amount:
        return 1 + 0.8 * arms
