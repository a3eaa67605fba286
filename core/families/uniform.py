from collections.abc import Iterator, Mapping
from typing import Annotated, Literal

from banditgrid.core.errors import Location
from banditgrid.core.lanes.random import Random
from banditgrid.core.lanes.values import Value
from banditgrid.core.spec.domains import REAL, Amount, Bools, Interval
from banditgrid.core.spec.family import Bounds, Distribution, Family, Parameter


class Uniform(Family):
    """Pays any number between `low` and `high`."""

    family: Literal["uniform"]
    low: Annotated[Parameter, REAL]
    high: Annotated[Parameter, REAL]

    nanoseconds = 0.05
    ends = ("low", "high")
    rounds = True

    @classmethod
    def distribution(cls, *parameters: Value) -> Distribution:
        low, high = parameters
        return Distribution(0.5 * (low + high), (low, high - low), rounding=abs(low) + abs(high))

    @classmethod
    def sample(cls, random: Random, mean: Value, *terms: Value) -> Value:
        low, width = terms
        return low + width * random.uniform()

    def support(self, bounds: Bounds) -> Interval:
        low, high = bounds(self.low), bounds(self.high)
        return Interval(low.low, high.high, open=low.low < high.low)

    def noise(self, bounds: Bounds) -> Amount:
        return (bounds(self.high).low - bounds(self.low).high) / 4

    def faults(self, bounds: Bounds) -> Iterator[tuple[bool | Bools, Location, str]]:
        yield bounds(self.low).high > bounds(self.high).low, ("low",), "low must never be above high"

    @classmethod
    def faults_in_time(cls, parameters: Mapping[str, Value]) -> Iterator[tuple[Value, str]]:
        yield parameters["low"] > parameters["high"], "a uniform arm's low is above its high"
