from dataclasses import replace
from typing import Annotated, Literal

import numpy as np

from banditgrid.core.lanes.maths import exp, floor, log1p, minimum, sqrt
from banditgrid.core.lanes.random import Random, Stream
from banditgrid.core.lanes.sample import Sample, by_count
from banditgrid.core.lanes.samplers import COUNTING_BELOW, counts, log_poisson, transformed_rejection
from banditgrid.core.lanes.values import Value, where
from banditgrid.core.spec.domains import PROBABILITY, WHOLE, Amount, Interval
from banditgrid.core.spec.family import Bounds, Distribution, Family, Parameter


class Binomial(Family):
    """Pays the number of successes in `n` trials of probability `p`."""

    family: Literal["binomial"]
    n: Annotated[Parameter, replace(WHOLE, largest=1e12)]
    p: Annotated[Parameter, PROBABILITY]

    nanoseconds = 4.5
    ends = ("n",)
    rounds = True

    @classmethod
    def distribution(cls, *parameters: Value) -> Distribution:
        n, p = parameters
        return Distribution(n * p, (n, p, exp(n * log1p(-minimum(p, 1 - p)))), rounding=n * p)

    @classmethod
    def sample(cls, random: Random, mean: Value, *terms: Value) -> Value:
        n, success, at_zero = terms
        p = minimum(success, 1 - success)  # the rarer outcome is the one counted
        stream, odds = random.stream(), p / (1 - p)

        def log_mass(count: Value) -> Value:
            """Up to a constant."""
            return log_poisson(count, n * p) + log_poisson(n - count, n - n * p)

        def large() -> Value:
            deviation = sqrt(n * p * (1 - p))
            b = 1.15 + 2.53 * deviation
            a, height = -0.0873 + 0.0248 * b + 0.01 * p, (2.83 + 5.1 / b) * deviation
            at_mode = log_mass(floor((n + 1) * p))
            return transformed_rejection(stream, a, b, n * p + 0.5, height, n, lambda count: log_mass(count) - at_mode)

        count = counts(stream, n * p, at_zero, lambda k: odds * (n - (k - 1)) * (1 / k), large)
        return where(success > 0.5, n - count, count)

    @classmethod
    def summed(cls, stream: Stream, n: Value, mean: Value, *terms: Value) -> Sample:
        trials, success, at_zero = terms
        p = minimum(success, 1 - success)
        small, odds = where(trials * p < COUNTING_BELOW, n, 0), p / (1 - p)
        rare = by_count(stream, small, at_zero, lambda k: odds * (trials - (k - 1)) * (1 / k))
        origin = where(success > 0.5, trials - rare.origin, rare.origin)
        counted = rare._replace(origin=origin, deviations=where(success > 0.5, -rare.deviations, rare.deviations))
        return counted.merged(super().summed(stream, n - small, mean, *terms))

    def _counted(self, bounds: Bounds) -> Amount:
        """The most that the mean of the rarer outcome can be."""
        success = bounds(self.p)
        return bounds(self.n).high * np.minimum(np.minimum(success.high, 1 - success.low), 0.5)

    def sample_nanoseconds(self, bounds: Bounds) -> Amount:
        return np.fmin(1.1 + 0.25 * self._counted(bounds), 11)

    def summed_nanoseconds(self, bounds: Bounds, n: Amount) -> Amount:
        mean = self._counted(bounds)
        return np.where(mean < COUNTING_BELOW, 10 + 3 * mean, super().summed_nanoseconds(bounds, n))

    def support(self, bounds: Bounds) -> Interval:
        return Interval(0, bounds(self.n).high, whole=True)
