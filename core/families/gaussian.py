from typing import Annotated, Literal

import numpy as np

from banditgrid.core.lanes.maths import fused, maximum, sqrt
from banditgrid.core.lanes.random import Random, Stream
from banditgrid.core.lanes.sample import Sample
from banditgrid.core.lanes.samplers import chi_square
from banditgrid.core.lanes.values import F64, Value, of
from banditgrid.core.spec.domains import NON_NEGATIVE, REAL, Amount, Interval
from banditgrid.core.spec.family import Bounds, Distribution, Family, Parameter


class Gaussian(Family):
    """Pays a normal number with this `mean` and the standard deviation `std`."""

    family: Literal["gaussian"]
    mean: Annotated[Parameter, REAL]
    std: Annotated[Parameter, NON_NEGATIVE]

    nanoseconds = 0.15
    ends = ("mean",)

    @classmethod
    def distribution(cls, *parameters: Value) -> Distribution:
        mean, std = parameters
        return Distribution(mean, (std,))

    @classmethod
    def sample(cls, random: Random, mean: Value, *terms: Value) -> Value:
        (std,) = terms
        return fused(std, random.normal(), mean)

    @classmethod
    def summed(cls, stream: Stream, n: Value, mean: Value, *terms: Value) -> Sample:
        """Their mean is normal, and their scatter an independent chi-square."""
        (std,) = terms
        average = fused(std / sqrt(maximum(n, 1)), stream.normal(), mean)
        return Sample(n, average, of(0, F64).spread(), std * std * chi_square(stream, n - 1))

    def summed_nanoseconds(self, bounds: Bounds, n: Amount) -> Amount:
        return 0.0

    def support(self, bounds: Bounds) -> Interval:
        mean, spread = bounds(self.mean), bounds.spread(bounds(self.std).high)
        low, high = (np.where(spread == np.inf, 0, end) for end in (mean.low, mean.high))  # even if t decides the mean
        return Interval(low - spread, high + spread)

    def noise(self, bounds: Bounds) -> Amount:
        return bounds(self.std).low
