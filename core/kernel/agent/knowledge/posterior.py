"""What an agent may believe of an arm's mean. A game draws from it, and a trial integrates it."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias, TypeVar

from banditgrid.core.lanes.flow import Variable, when
from banditgrid.core.lanes.maths import sqrt
from banditgrid.core.lanes.random import Stream
from banditgrid.core.lanes.sample import RunningSample, Sample
from banditgrid.core.lanes.samplers import beta_log_odds
from banditgrid.core.lanes.values import BOOL, F64, Value, where

A = TypeVar("A")


class Beta(NamedTuple):
    a: Value
    b: Value

    def draw(self, stream: Stream) -> Value:
        """As its log odds."""
        return beta_log_odds(stream, self.a, self.b)


class Normal(NamedTuple):
    mean: Value
    std: Value

    def draw(self, stream: Stream) -> Value:
        return self.mean + self.std * stream.normal()


Posterior: TypeAlias = Beta | Normal


def from_samples(arms: Callable[[], Iterable[A]], sample: Callable[[A], Sample]) -> tuple[Callable[[A], Normal], Value]:
    """N(mean, s² / N) for each arm, and whether the rewards have any spread to go by.

    An arm whose rewards are all equal so far borrows the s² of all arms' rewards together.
    """
    borrowing, pooled = Variable.in_lanes(False, BOOL), Variable.in_lanes(1, F64)
    for arm in arms():
        borrowing.value |= sample(arm).scatter == 0
    with when(borrowing.value):
        together = RunningSample()
        for arm in arms():
            together.add(sample(arm))
        pooled.value = together.sample.scatter / (together.sample.n - 1)

    def posterior(arm: A) -> Normal:
        own = sample(arm)
        return Normal(own.mean, sqrt(where(own.scatter > 0, own.squared_error, pooled.value / own.n)))

    return posterior, pooled.value > 0
