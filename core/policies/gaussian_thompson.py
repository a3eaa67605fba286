from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from banditgrid.core.kernel.agent.knowledge.posterior import from_samples
from banditgrid.core.spec.base import or_word, refuse
from banditgrid.core.toolkit import (
    BY_ARM,
    F64,
    POSITIVE,
    REAL,
    Agent,
    Amount,
    Arm,
    Fading,
    Normal,
    Numbers,
    Value,
    maximum,
    minimum,
    sqrt,
    where,
)


class GaussianThompson(Fading):
    """The highest draw from the normal posterior of an arm's mean. With `noise_std: estimated` it has no prior."""

    policy: Literal["gaussian_thompson"]
    prior_mean: Annotated[Numbers, REAL, BY_ARM] = Field(
        default=0, description="What it expects of an arm before any reward."
    )
    prior_std: Annotated[Numbers, POSITIVE, BY_ARM] = Field(default=1, description="How unsure of that it is.")
    noise_std: Annotated[float | str, or_word("estimated"), POSITIVE] = Field(
        default=1, description="The standard deviation of rewards, or `estimated`."
    )

    @model_validator(mode="after")
    def _check_estimated(self) -> Self:
        if self.noise_std == "estimated":
            for key in ("prior_mean", "prior_std", "discount"):
                if getattr(self, key) != type(self).model_fields[key].default:
                    refuse(f"'noise_std: estimated' goes by each arm's plain sample, so it takes no {key}", key)
        return self

    def choose(self, agent: Agent) -> Value:
        return agent.highest_draw(_estimated(agent) if self.noise_std == "estimated" else self._given(agent))

    def _given(self, agent: Agent) -> Callable[[Arm], Normal]:
        def prior_weight(arm: Arm) -> Value:
            """How many rewards the prior is worth."""
            ratio = agent.number(self.noise_std, F64) / agent.number_of(arm, self.prior_std, F64)
            return minimum(maximum(ratio * ratio, 1e-200), 1e200).to(agent.kind)

        @agent.keep
        def mean(arm: Arm) -> Value:
            weight, guess = prior_weight(arm), agent.scaled(agent.number_of(arm, self.prior_mean, F64))
            return (weight * guess.to(agent.kind) + arm.total) / (weight + arm.n)

        deviation = agent.keep(lambda arm: agent.number(self.noise_std) / sqrt(prior_weight(arm) + arm.n))
        return lambda arm: Normal(mean(arm), deviation(arm))

    def nanoseconds(self, arms: Amount) -> Amount:
        return (1.2 if self.noise_std == "estimated" else 0.3) * arms


def _estimated(agent: Agent) -> Callable[[Arm], Normal]:
    posterior, _ = from_samples(partial(agent.each_arm, unroll=False), agent.estimates.sample)

    def untried_first(arm: Arm) -> Normal:
        mean, std = posterior(arm)
        return Normal(arm.if_tried(mean), where(arm.n > 0, maximum(std, 0), 1))

    return untried_first
