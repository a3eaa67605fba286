import math
from collections.abc import Callable, Iterator
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from banditgrid.core.errors import Location
from banditgrid.core.lanes.flow import Variable, repeat_while
from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.random import Random, Stream
from banditgrid.core.lanes.sample import Sample, by_value
from banditgrid.core.lanes.values import F64, U32, Value, where
from banditgrid.core.spec.base import Many, Number, refuse
from banditgrid.core.spec.domains import NON_NEGATIVE, REAL, Amount, Bools, Domain, Floats, Interval
from banditgrid.core.spec.family import Bounds, Distribution, Family, LinearParameter, Lookup, Source, stacked


class Discrete(Family):
    """Pays one of `values`, with probabilities in proportion to `weights`, or equal ones."""

    family: Literal["discrete"]
    values: Annotated[Many[Number], REAL, Field(min_length=1)]
    weights: Annotated[Many[Number] | None, NON_NEGATIVE] = None

    nanoseconds = 1.5
    rounds = True

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if self.weights is not None and len(self.weights) != len(self.values):
            refuse(f"{len(self.weights)} weights do not match {len(self.values)} values", "weights")
        return self

    @classmethod
    def own_domains(cls) -> dict[str, Domain]:
        """None: its lists are one arm's table."""
        return {}

    def table(self) -> list[float | str]:
        return self.values + (self.weights or [])

    def _values(self, lookup: Lookup) -> Floats:
        return stacked(lookup, self.values)

    def _weights(self, lookup: Lookup) -> Floats:
        return stacked(lookup, self.weights or [1] * len(self.values))

    def _cumulative(self, lookup: Lookup) -> Floats:
        sums = self._weights(lookup).cumsum(1)
        return np.asarray(sums / sums[:, -1:])

    def _average(self, lookup: Lookup, values: Floats) -> Floats:
        """Running sums, unlike NumPy's plain ones, have a fixed order."""
        weights = self._weights(lookup)
        return np.asarray((values * weights).cumsum(1)[:, -1] / weights.cumsum(1)[:, -1])

    def arguments(self, lay_out: Callable[[Source], int]) -> dict[str, Source | Family | LinearParameter]:
        return {
            "mean": lambda lookup: self._average(lookup, self._values(lookup)),
            "rounding": lambda lookup: self._average(lookup, abs(self._values(lookup))) * math.sqrt(len(self.values)),
            "cumulative": lay_out(self._cumulative),
            "values": lay_out(self._values),
            "length": len(self.values),
            **super().arguments(lay_out),
        }

    @classmethod
    def distribution(cls, *parameters: Value) -> Distribution:
        mean, rounding, *places = parameters
        return Distribution(mean, tuple(place.to(U32) for place in places), rounding)

    @classmethod
    def sample(cls, random: Random, mean: Value, *terms: Value) -> Value:
        cumulative, values, length = terms
        tables, luck = Array("tables", F64), random.uniform()
        first, left = Variable.in_lanes(0, U32), Variable(where(random.needed, length, 1).spread())
        with repeat_while(lambda: left.value > 1):
            half = left.value >> 1
            beyond = tables.gather(cumulative + first.value + half - 1, half > 0) <= luck
            first.value += where(beyond, half, 0)
            left.value = where(beyond, left.value - half, half)
        return tables.gather(values + first.value, random.needed)

    @classmethod
    def summed(cls, stream: Stream, n: Value, mean: Value, *terms: Value) -> Sample:
        cumulative, values, length = terms
        tables, many = Array("tables", F64), where(n >= length, n, 0)

        def entry(place: Value) -> tuple[Value, Value]:
            value, below = (
                tables.gather((first + place.to(U32)).spread(), stream.needed) for first in (values, cumulative)
            )
            return value, 1 - below

        return by_value(stream, many, entry).merged(super().summed(stream, n - many, mean, *terms))

    def summed_nanoseconds(self, bounds: Bounds, n: Amount) -> Amount:
        return np.minimum(5 * len(self.values), super().summed_nanoseconds(bounds, n))

    def support(self, bounds: Bounds) -> Interval:
        values, possible = self._values(bounds.lookup), self._weights(bounds.lookup) > 0
        low, high = np.where(possible, values, np.inf).min(1), np.where(possible, values, -np.inf).max(1)
        return Interval(low, high, whole=np.all((np.floor(values) == values) | ~possible, axis=1))

    def faults(self, bounds: Bounds) -> Iterator[tuple[bool | Bools, Location, str]]:
        yield self._weights(bounds.lookup).max(1) == 0, ("weights",), "the weights are all 0"
