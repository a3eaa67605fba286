import math
from typing import Annotated, Literal

from banditgrid.core.lanes.maths import exp
from banditgrid.core.lanes.random import Random
from banditgrid.core.lanes.samplers import GammaDraw
from banditgrid.core.lanes.values import Value
from banditgrid.core.spec.domains import POSITIVE, Interval
from banditgrid.core.spec.family import Bounds, Distribution, Family, Parameter


class Gamma(Family):
    """Pays a gamma-distributed number with mean `shape` x `scale`."""

    family: Literal["gamma"]
    shape: Annotated[Parameter, POSITIVE]
    scale: Annotated[Parameter, POSITIVE]

    nanoseconds = 2.0
    rounds = continuous = True

    @classmethod
    def distribution(cls, *parameters: Value) -> Distribution:
        shape, scale = parameters
        return Distribution(shape * scale, (shape, scale), rounding=shape * scale)

    @classmethod
    def sample(cls, random: Random, mean: Value, *terms: Value) -> Value:
        shape, scale = terms
        draw, exponent = GammaDraw(random.stream(), shape).finish()
        return scale * draw * exp(exponent)

    def support(self, bounds: Bounds) -> Interval:
        return Interval(0, math.inf, open=True)
