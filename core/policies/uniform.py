from collections.abc import Iterator
from typing import Annotated, Literal

from banditgrid.core.spec.family import Lookup, stacked
from banditgrid.core.toolkit import BY_ARM, F64, NON_NEGATIVE, Agent, Amount, Fault, Number, Policy, Value


class AnyArm(Policy):
    """Any arm, evenly or in proportion to `weights`: the plain A/B test."""

    policy: Literal["uniform"]
    weights: Annotated[list[Number] | None, NON_NEGATIVE, BY_ARM] = None

    solvable = True

    def choose(self, agent: Agent) -> Value:
        if (weights := self.weights) is None:
            return agent.any_arm()
        return agent.in_proportion(lambda arm: agent.number_of(arm, weights, F64)).arm

    def faults(self, lookup: Lookup) -> Iterator[Fault]:
        yield from super().faults(lookup)
        if self.weights:
            yield stacked(lookup, self.weights).sum(1) == 0, "weights", "the weights are all 0"

    def nanoseconds(self, arms: Amount) -> Amount:
        return 0.0 if self.weights is None else 0.1 * arms
