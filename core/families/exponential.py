import math
from typing import Annotated, Literal

from banditgrid.core.lanes.random import Random
from banditgrid.core.lanes.values import Value
from banditgrid.core.spec.domains import POSITIVE, Interval
from banditgrid.core.spec.family import Bounds, Distribution, Family, Parameter


class Exponential(Family):
    """Pays a waiting time with mean 1 / `rate`."""

    family: Literal["exponential"]
    rate: Annotated[Parameter, POSITIVE]

    nanoseconds = 0.4
    rounds = continuous = True

    @classmethod
    def distribution(cls, *parameters: Value) -> Distribution:
        (rate,) = parameters
        return Distribution(1 / rate, rounding=1 / rate)

    @classmethod
    def sample(cls, random: Random, mean: Value, *terms: Value) -> Value:
        return mean * random.exponential()

    def support(self, bounds: Bounds) -> Interval:
        return Interval(0, math.inf, open=True)
