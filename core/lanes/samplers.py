"""Exact samplers that several families and policies share."""

import math
from collections.abc import Callable

from banditgrid.core.lanes.flow import Variable, repeat_while, when
from banditgrid.core.lanes.maths import floor, log, log1p, maximum, minimum, sqrt
from banditgrid.core.lanes.random import Stream, attempts
from banditgrid.core.lanes.values import F64, Value, of, where

# From this mean on, rejection is quicker than counting up, and counts below 5 are rarer than 1 in 10^15.
COUNTING_BELOW = 48
_MOST_COUNTED = 200


def gamma_constants(shape: Value) -> tuple[Value, Value]:
    """Marsaglia and Tsang's d and c. A shape below 1 is drawn as that plus 1, and lowered afterwards."""
    d = where(shape < 1, shape + 1, shape) - 1 / 3
    return d, 1 / sqrt(9 * d)


def gamma_excess(y: Value) -> Value:
    """The log of the chance that their candidate d (1 + y)^3 is accepted, over 3 d, in a form that does not cancel."""
    return log1p(y) - y * (1 - y * (0.5 - y * (1 / 3)))


class GammaDraw:
    """A Gamma(shape, 1) draw by Marsaglia and Tsang's method (2000).

    The first attempt has no branch, so the processor overlaps those of draws that are made before any is finished.
    """

    def __init__(self, stream: Stream, shape: Value) -> None:
        self._stream, self._shape = stream, shape
        self._d, self._c = gamma_constants(shape)
        self._first = self._attempt()

    def _attempt(self) -> tuple[Value, Value, Value]:
        """y for the candidate d (1 + y)^3, the uniform that judges it, and whether it passes without a logarithm."""
        y, luck = self._c * self._stream.normal(), self._stream.uniform(self._shape.kind)
        return y, luck, (1 - luck) * minimum(1 + y, 1) > (0.75 * self._d) * ((y * y) * (y * y))

    def finish(self) -> tuple[Value, Value]:
        """The draw as x and z of x e^z, since tiny shapes give draws that no float can hold."""
        stream, shape, kind = self._stream, self._shape, self._shape.kind
        y, luck, passed = self._first
        candidate, judge, waiting = Variable(y), Variable(luck), Variable(stream.needed & ~passed)
        with attempts(waiting):
            y = candidate.value
            rejected = waiting.value & ~((y > -1) & (log(judge.value) < 3 * self._d * gamma_excess(y)))
            with stream.only(waiting.value):
                fresh, judge.value, passed = self._attempt()
            candidate.value, waiting.value = where(rejected, fresh, y), rejected & ~passed
        root, exponent = 1 + candidate.value, Variable.in_lanes(0, kind)
        with when(small := shape < 1), stream.only(small):
            exponent.value = where(small, log(stream.uniform(kind)) / shape, 0)
        return (self._d * root) * (root * root), exponent.value


def beta_log_odds(stream: Stream, a: Value, b: Value) -> Value:
    """ln(x / (1 - x)) of a Beta(a, b) draw x, which keeps draws apart however near 0 or 1 they lie."""
    draws = GammaDraw(stream, a), GammaDraw(stream, b)
    (wins, win_exponent), (losses, loss_exponent) = (draw.finish() for draw in draws)
    return log(wins / losses) + (win_exponent - loss_exponent)


def chi_square(stream: Stream, degrees: Value) -> Value:
    """For whole degrees of freedom, and 0 with none."""
    single = stream.normal().to(F64)
    half, _ = GammaDraw(stream, 0.5 * maximum(degrees, 2)).finish()
    return where(degrees > 1, 2 * half, where(degrees > 0, single * single, 0))


def log_poisson(count: Value, mean: Value) -> Value:
    """ln of the Poisson probability of a count of 5 or more, by Stirling's series in a form that does not cancel."""
    excess, inverse = count - mean, 1 / count
    correction = inverse * (1 / 12 - inverse * inverse * (1 / 360 - inverse * inverse * (1 / 1260)))
    return excess - count * log1p(excess / mean) - 0.5 * log(2 * math.pi * count) - correction


def transformed_rejection(
    stream: Stream, a: Value, b: Value, centre: Value, height: Value, most: Value, log_mass: Callable[[Value], Value]
) -> Value:
    """A count between 0 and `most`, under the hat of Hörmann's PTRS and BTRS (1993) with these constants."""

    def attempt() -> tuple[Value, Value]:
        u, v = stream.uniform() - 0.5, stream.uniform()
        inverse = 1 / (0.5 - abs(u))
        count = floor((2 * a * inverse + b) * u + centre)
        under = log(v * height / (a * inverse * inverse + b)) <= log_mass(count)
        return count, (count > 0) & (count < most) & under

    return stream.until_accepted(attempt, F64)


def counts(
    stream: Stream, mean: Value, at_zero: Value, ratio: Callable[[Value], Value], large: Callable[[], Value]
) -> Value:
    """A count whose probability is `at_zero` for 0 and grows by `ratio(k)` from k - 1 to k. Large means use `large`."""
    small = mean < COUNTING_BELOW
    count = Variable(counted_up(stream.needed & small, stream.uniform(), at_zero, ratio))
    with when(stream.needed & ~small), stream.only(~small):
        count.value = where(small, count.value, large())
    return count.value


def counted_up(needed: Value, luck: Value, at_zero: Value, ratio: Callable[[Value], Value]) -> Value:
    """The lowest count whose probability, with those of all below it, reaches `luck`. Its mean must be small."""
    left = Variable(where(needed, luck - at_zero, 0))
    mass, count, k = Variable(at_zero.spread()), Variable.in_lanes(0, F64), Variable(of(0, F64))
    with repeat_while(lambda: (left.value > 0).any() & (k.value < _MOST_COUNTED)):
        k.value += 1
        count.value = where(left.value > 0, k.value, count.value)
        mass.value *= ratio(k.value)
        left.value -= mass.value
    return count.value
