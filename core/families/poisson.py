import math
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np

from banditgrid.core.lanes.maths import exp, sqrt
from banditgrid.core.lanes.random import Random, Stream
from banditgrid.core.lanes.sample import Sample, by_count
from banditgrid.core.lanes.samplers import COUNTING_BELOW, counts, log_poisson, transformed_rejection
from banditgrid.core.lanes.values import F64, Value, of, where
from banditgrid.core.spec.domains import NON_NEGATIVE, Amount, Interval
from banditgrid.core.spec.family import Bounds, Distribution, Family, Parameter


class Poisson(Family):
    """Pays a count of events with mean `rate`."""

    family: Literal["poisson"]
    rate: Annotated[Parameter, replace(NON_NEGATIVE, largest=1e12)]

    nanoseconds = 4.0

    @classmethod
    def distribution(cls, *parameters: Value) -> Distribution:
        (rate,) = parameters
        return Distribution(rate, (exp(-rate),))

    @classmethod
    def sample(cls, random: Random, mean: Value, *terms: Value) -> Value:
        (at_zero,) = terms
        stream = random.stream()

        def large() -> Value:
            b = 0.931 + 2.53 * sqrt(mean)
            a, height, most = -0.059 + 0.02483 * b, 1.1239 + 1.1328 / (b - 3.4), of(math.inf, F64)
            return transformed_rejection(stream, a, b, mean + 0.43, height, most, lambda k: log_poisson(k, mean))

        return counts(stream, mean, at_zero, lambda k: mean * (1 / k), large)

    @classmethod
    def summed(cls, stream: Stream, n: Value, mean: Value, *terms: Value) -> Sample:
        (at_zero,), small = terms, where(mean < COUNTING_BELOW, n, 0)
        counted = by_count(stream, small, at_zero, lambda k: mean * (1 / k))
        return counted.merged(super().summed(stream, n - small, mean, *terms))

    def sample_nanoseconds(self, bounds: Bounds) -> Amount:
        return np.fmin(1.2 + 0.22 * bounds(self.rate).high, 6.5)

    def summed_nanoseconds(self, bounds: Bounds, n: Amount) -> Amount:
        rate = bounds(self.rate).high
        return np.where(rate < COUNTING_BELOW, 15 + 4 * rate, super().summed_nanoseconds(bounds, n))

    def support(self, bounds: Bounds) -> Interval:
        return Interval(0, math.inf, whole=True)
