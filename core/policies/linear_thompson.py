from typing import Annotated, Literal

from banditgrid.core.toolkit import NON_NEGATIVE, Agent, Amount, Contextual, Normal, Number, Value


class LinearThompson(Contextual):
    """The highest m + `scale` w z, which is what drawing each arm's coefficients from their posterior comes to."""

    policy: Literal["linear_thompson"]
    scale: Annotated[Number, NON_NEGATIVE] = 1

    def choose(self, agent: Agent) -> Value:
        (mean, width), scale = agent.model.predict(), agent.number(self.scale)
        return agent.highest_draw(lambda arm: Normal(mean(arm), scale * width(arm)))

    def nanoseconds(self, arms: Amount) -> Amount:
        return 0.3 * arms
