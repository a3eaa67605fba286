"""Many draws as their count, sum and sum of squares."""

import math
from collections.abc import Callable
from typing import NamedTuple

from banditgrid.core.lanes.binomial import binomial_quantile
from banditgrid.core.lanes.flow import Variable, repeat_while, when
from banditgrid.core.lanes.maths import fused, maximum, minimum
from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.random import Stream
from banditgrid.core.lanes.values import F64, I64, Operand, Value, of, where

_DRAWS_PER_POLL = 1024


class Sample(NamedTuple):
    """Sums are taken around `origin`, so that a large mean cancels nothing and equal draws have no variance at all."""

    n: Value
    origin: Value
    deviations: Value
    squares: Value

    @classmethod
    def equal(cls, n: Operand, value: Operand) -> "Sample":
        zero = of(0, F64).spread()
        return cls(of(n, F64).spread(), of(value, F64).spread(), zero, zero)

    @classmethod
    def of_wins(cls, n: Value, wins: Value) -> "Sample":
        return cls(n, of(0, F64).spread(), wins, wins)

    @property
    def total(self) -> Value:
        return fused(self.n, self.origin, self.deviations)

    @property
    def mean(self) -> Value:
        return self.origin + self.deviations / self.n

    @property
    def scatter(self) -> Value:
        """The sum of squares around the mean."""
        return maximum(self.squares - self.deviations * (self.deviations / self.n), 0)

    @property
    def squared_error(self) -> Value:
        """s² / N, for at least two draws."""
        return self.scatter / (self.n * (self.n - 1))

    def mapped(self, offset: Operand, slope: Operand) -> "Sample":
        """With offset + slope x in place of each draw x."""
        origin = fused(slope, self.origin, offset)
        return Sample(self.n, origin, self.deviations * slope, self.squares * slope * slope)

    def merged(self, other: "Sample") -> "Sample":
        origin = where(self.n > 0, self.origin, other.origin)
        distance = where(other.n > 0, other.origin - origin, 0)
        moved = fused(other.n, distance, other.deviations)
        squares = self.squares + fused(distance, other.deviations + moved, other.squares)
        return Sample(self.n + other.n, origin, self.deviations + moved, squares)


class RunningSample:
    """A sample that loops and branches add to."""

    def __init__(self) -> None:
        self._parts = [Variable(part) for part in Sample.equal(0, 0)]

    @property
    def sample(self) -> Sample:
        return Sample(*(part.value for part in self._parts))

    def add(self, sample: Sample) -> None:
        for part, value in zip(self._parts, self.sample.merged(sample), strict=True):
            part.value = value


def one_by_one(stream: Stream, n: Value, draw: Callable[[], Value]) -> Sample:
    """This can take hours, so it leaves off once the work is cancelled."""
    origin, deviations, squares = (Variable.in_lanes(0, F64) for _ in range(3))
    made = Variable(of(0, F64))
    with repeat_while(lambda: made.value < n):
        with stream.only(wanted := made.value < n):
            value = draw().to(F64)
        origin.value = where(wanted & (made.value == 0), value, origin.value)
        distance = where(wanted, value - origin.value, 0)
        deviations.value += distance
        squares.value = fused(distance, distance, squares.value)
        made.value += 1
        with when((made.value.to(I64) & (_DRAWS_PER_POLL - 1)) == 0, likely=False):
            made.value = where(Array("stop", I64).latest(0) != 0, math.inf, made.value)
    return Sample(n, origin.value, deviations.value, squares.value)


def by_value(stream: Stream, n: Value, entry: Callable[[Value], tuple[Value, Value]]) -> Sample:
    """Draws from a list of values, as a chain of binomials. `entry(k)` is the kth, and the chance of the rest."""
    running, left = RunningSample(), Variable(n.spread())
    place, before = Variable(of(0, F64)), Variable.in_lanes(1, F64)
    with repeat_while(lambda: left.value > 0):
        with stream.only(left.value > 0):
            (value, rest), word = entry(place.value), stream.word()
        chance = where(rest > 0, minimum(maximum(1 - rest / before.value, 0), 1), 1)
        count = binomial_quantile(word, left.value, chance)
        running.add(Sample.equal(count, value))
        left.value -= count
        place.value += 1
        before.value = rest
    return running.sample


def by_count(stream: Stream, n: Value, at_zero: Value, ratio: Callable[[Value], Value]) -> Sample:
    """Draws of a count whose probability is `at_zero` for 0, and grows by `ratio(k)` from k - 1 to k."""
    mass, rest = Variable(at_zero.spread()), Variable.in_lanes(1, F64)

    def entry(count: Value) -> tuple[Value, Value]:
        rest.value -= mass.value
        mass.value *= ratio(count + 1)
        return count, where(rest.value > 1e-13, rest.value, 0)  # less than that may be rounding, and never end

    return by_value(stream, n, entry)
