from typing import Annotated, Literal

from banditgrid.core.lanes.binomial import binomial_quantile
from banditgrid.core.lanes.maths import threshold
from banditgrid.core.lanes.random import Random, Stream
from banditgrid.core.lanes.sample import Sample
from banditgrid.core.lanes.values import F32, Value
from banditgrid.core.spec.domains import PROBABILITY, Amount, Interval
from banditgrid.core.spec.family import Bounds, Distribution, Family, Parameter


class Bernoulli(Family):
    """Pays 1 with probability `p`, and otherwise 0."""

    family: Literal["bernoulli"]
    p: Annotated[Parameter, PROBABILITY]

    nanoseconds = 0.0
    binary = True

    @classmethod
    def distribution(cls, *parameters: Value) -> Distribution:
        (p,) = parameters
        return Distribution(p, (threshold(p),))

    @classmethod
    def sample(cls, random: Random, mean: Value, *terms: Value) -> Value:
        return random.chance(*terms).to(F32)

    @classmethod
    def summed(cls, stream: Stream, n: Value, mean: Value, *terms: Value) -> Sample:
        return Sample.of_wins(n, binomial_quantile(stream.word(), n, mean))

    def summed_nanoseconds(self, bounds: Bounds, n: Amount) -> Amount:
        return 0.0

    def support(self, bounds: Bounds) -> Interval:
        return Interval(0, 1, whole=True)
