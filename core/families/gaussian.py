from typing import Annotated, Literal

from banditgrid.core.lanes.maths import fused
from banditgrid.core.lanes.random import Random
from banditgrid.core.lanes.values import Value
from banditgrid.core.spec.domains import NON_NEGATIVE, REAL, Amount, Interval
from banditgrid.core.spec.family import Bounds, Distribution, Family, Parameter


class Gaussian(Family):
    """Pays a normal number with this `mean` and standard deviation."""

    family: Literal["gaussian"]
    mean: Annotated[Parameter, REAL]
    std: Annotated[Parameter, NON_NEGATIVE]

    nanoseconds = 0.15

    @classmethod
    def distribution(cls, *parameters: Value) -> Distribution:
        mean, std = parameters
        return Distribution(mean, (std,))

    @classmethod
    def sample(cls, random: Random, mean: Value, *terms: Value) -> Value:
        (std,) = terms
        return fused(std, random.normal(), mean)

    def support(self, bounds: Bounds) -> Interval:
        mean, spread = bounds(self.mean), bounds.spread(bounds(self.std).high)
        return Interval(mean.low - spread, mean.high + spread)

    def noise(self, bounds: Bounds) -> Amount:
        return bounds(self.std).low
