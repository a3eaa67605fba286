from typing import Annotated, Literal

from banditgrid.core.lanes.maths import exp
from banditgrid.core.lanes.random import Random
from banditgrid.core.lanes.samplers import beta_log_odds
from banditgrid.core.lanes.values import Value
from banditgrid.core.spec.domains import POSITIVE, Interval
from banditgrid.core.spec.family import Bounds, Distribution, Family, Parameter


class Beta(Family):
    """Pays a number between 0 and 1 with mean `a` / (`a` + `b`)."""

    family: Literal["beta"]
    a: Annotated[Parameter, POSITIVE]
    b: Annotated[Parameter, POSITIVE]

    nanoseconds = 5.0
    rounds = continuous = True

    @classmethod
    def distribution(cls, *parameters: Value) -> Distribution:
        a, b = parameters
        return Distribution(a / (a + b), (a, b), rounding=a / (a + b))

    @classmethod
    def sample(cls, random: Random, mean: Value, *terms: Value) -> Value:
        return 1 / (1 + exp(-beta_log_odds(random.stream(), *terms)))

    def support(self, bounds: Bounds) -> Interval:
        return Interval(0, 1, open=True)
