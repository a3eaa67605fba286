import math
from collections.abc import Iterator, Mapping
from typing import Annotated, Literal

from banditgrid.core.errors import Location
from banditgrid.core.lanes.maths import exp
from banditgrid.core.lanes.random import Random
from banditgrid.core.lanes.values import Value
from banditgrid.core.spec.domains import NON_NEGATIVE, REAL, Bools, Interval
from banditgrid.core.spec.family import Bounds, Distribution, Family, Parameter


class Lognormal(Family):
    """Pays e^x for a normal x with mean `mu` and standard deviation `sigma`."""

    family: Literal["lognormal"]
    mu: Annotated[Parameter, REAL]
    sigma: Annotated[Parameter, NON_NEGATIVE]

    nanoseconds = 0.6
    rounds = continuous = True

    @classmethod
    def distribution(cls, *parameters: Value) -> Distribution:
        mu, sigma = parameters
        mean = exp(mu + 0.5 * sigma * sigma)
        return Distribution(mean, (mu, sigma), rounding=mean * (1 + abs(mu) + sigma * sigma))

    @classmethod
    def sample(cls, random: Random, mean: Value, *terms: Value) -> Value:
        mu, sigma = terms
        return exp(mu + sigma * random.normal())

    def support(self, bounds: Bounds) -> Interval:
        return Interval(0, math.inf, open=True)

    def faults(self, bounds: Bounds) -> Iterator[tuple[bool | Bools, Location, str]]:
        least = bounds(self.mu).low + 0.5 * bounds(self.sigma).low ** 2
        yield least > math.log(1e100), (), "its mean, exp(mu + sigma^2 / 2), passes the limit of 1e100"
        most = bounds(self.mu).high + 0.5 * bounds(self.sigma).high ** 2
        yield most < math.log(1e-100), (), "its mean, exp(mu + sigma^2 / 2), is below the limit of 1e-100"

    @classmethod
    def faults_in_time(cls, parameters: Mapping[str, Value]) -> Iterator[tuple[Value, str]]:
        exponent = parameters["mu"] + 0.5 * parameters["sigma"] * parameters["sigma"]
        yield abs(exponent) > math.log(1e100), "a lognormal arm's mean is outside the limits of 1e-100 and 1e100"
