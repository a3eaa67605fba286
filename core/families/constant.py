from typing import Annotated, Literal

from banditgrid.core.lanes.random import Random, Stream
from banditgrid.core.lanes.sample import Sample
from banditgrid.core.lanes.values import Value
from banditgrid.core.spec.domains import REAL, Amount, Interval
from banditgrid.core.spec.family import Bounds, Distribution, Family, Parameter


class Constant(Family):
    """Always pays `value`."""

    family: Literal["constant"]
    value: Annotated[Parameter, REAL]

    nanoseconds = 0.0
    ends = ("value",)

    @classmethod
    def distribution(cls, *parameters: Value) -> Distribution:
        (value,) = parameters
        return Distribution(value)

    @classmethod
    def sample(cls, random: Random, mean: Value, *terms: Value) -> Value:
        return mean

    @classmethod
    def summed(cls, stream: Stream, n: Value, mean: Value, *terms: Value) -> Sample:
        return Sample.equal(n, mean)

    def summed_nanoseconds(self, bounds: Bounds, n: Amount) -> Amount:
        return 0.0

    def support(self, bounds: Bounds) -> Interval:
        return bounds(self.value)
