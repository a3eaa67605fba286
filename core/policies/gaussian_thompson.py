from typing import Annotated, Literal

from banditgrid.core.toolkit import (
    F64,
    POSITIVE,
    REAL,
    Agent,
    Amount,
    Arm,
    Fading,
    Normal,
    Number,
    Value,
    maximum,
    minimum,
    sqrt,
)


class GaussianThompson(Fading):
    """The highest draw from the normal posterior of an arm's mean."""

    policy: Literal["gaussian_thompson"]
    prior_mean: Annotated[Number, REAL] = 0
    prior_std: Annotated[Number, POSITIVE] = 1
    noise_std: Annotated[Number, POSITIVE] = 1

    def choose(self, agent: Agent) -> Value:
        def prior_weight() -> Value:
            """How many rewards the prior is worth."""
            ratio = agent.number(self.noise_std, F64) / agent.number(self.prior_std, F64)
            return minimum(maximum(ratio * ratio, 1e-200), 1e200).to(agent.kind)

        @agent.keep
        def mean(arm: Arm) -> Value:
            weight = prior_weight()
            return (weight * agent.number(self.prior_mean) + arm.total) / (weight + arm.n)

        deviation = agent.keep(lambda arm: agent.number(self.noise_std) / sqrt(prior_weight() + arm.n))
        return agent.highest_draw(lambda arm: Normal(mean(arm), deviation(arm)))

    def nanoseconds(self, arms: Amount) -> Amount:
        return 0.3 * arms
