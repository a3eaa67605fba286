"""The beta and normal distribution functions and their inverses, in 64 bits. Each gives NaN outside its range.

Numbered formulas are those of Abramowitz and Stegun's handbook.
"""

import math
from typing import NamedTuple

from banditgrid.core.lanes.flow import Variable, repeat_while, span
from banditgrid.core.lanes.maths import exp, fused, log, log1p, maximum, minimum, polynomial, sqrt
from banditgrid.core.lanes.roots import root
from banditgrid.core.lanes.values import BOOL, F64, Operand, Value, of, where

_LOG_ROOT_TAU = 0.9189385332046728  # ln sqrt(2 pi)
_STIRLING = [1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188]
_MOST_TERMS = 10**5


def normal_cdf(z: Operand) -> Value:
    z = of(z, F64)
    size = minimum(40, abs(z))
    tail = exp(_log_normal_density(size)) * _mills_ratio(size)
    return where(z < 0, tail, 1 - tail)


def normal_quantile(p: Operand) -> Value:
    p = of(p, F64)
    log_tail = _log_lesser_tail(p)

    def excess(z: Value) -> tuple[Value, Value]:
        ratio = _mills_ratio(z)
        return _log_normal_density(z) + log(ratio) - log_tail, -1 / ratio

    size = root(excess, _rough_deviate(log_tail), 1e-7)
    return _at_the_ends(p, where(p < 0.5, -size, size), -math.inf, math.inf)


def beta_cdf(x: Operand, a: Operand, b: Operand) -> Value:
    x, beta = of(x, F64), _Beta.of(a, b)
    below = exp(beta.at(log(x) - log1p(-x)).log_below)
    return where(beta.valid & (x == x), where(x <= 0, 0, where(x >= 1, 1, below)), math.nan)


def beta_quantile(p: Operand, a: Operand, b: Operand) -> Value:
    """It is found as log odds. The logarithm of a tail is concave in those, so Newton's method cannot go astray."""
    p = of(p, F64)
    log_tail, upper = _log_lesser_tail(p), p > 0.5
    beta = _Beta.of(where(upper, of(b, F64), a), where(upper, of(a, F64), b))

    def excess(log_odds: Value) -> tuple[Value, Value]:
        point = beta.at(log_odds)
        value, slope = point.log_below - log_tail, exp(point.log_density - point.log_below)
        halley = 1 - 0.5 * value * (point.rise / slope - 1)
        return value, slope * minimum(2, maximum(0.5, halley))

    tolerance = 1e-3 * minimum(1, sqrt(1 / beta.a + 1 / beta.b))  # the error left is about its cube
    log_odds = root(excess, beta.rough_log_odds(_rough_deviate(log_tail)), tolerance)
    found = 1 / (1 + exp(where(upper, log_odds, -log_odds)))
    return where(beta.valid, _at_the_ends(p, found, 0, 1), math.nan)


def _log_lesser_tail(p: Value) -> Value:
    return log(maximum(minimum(p, 1 - p), 1e-300))


def _at_the_ends(p: Value, inside: Value, at_zero: float, at_one: float) -> Value:
    return where(p == 0, at_zero, where(p == 1, at_one, where((p > 0) & (p < 1), inside, math.nan)))


def _log_normal_density(z: Value) -> Value:
    return -0.5 * z * z - _LOG_ROOT_TAU


def _mills_ratio(z: Value) -> Value:
    """The normal tail over the density: by the series 26.2.11 below 3, and beyond by the continued fraction 26.2.14."""
    series, fraction = Variable(0 * z), Variable(z)
    for index in span(0, 48):
        term = 48 - index.to(F64)
        series.value = 1 + series.value * (z * z) * (1 / (2 * term + 1))
        fraction.value = z + term / fraction.value
    return where(z < 3, 0.5 * exp(-_log_normal_density(z)) - z * series.value, 1 / fraction.value)


def _rough_deviate(log_tail: Value) -> Value:
    """26.2.22: within 0.003 of the normal number that is passed with this chance."""
    x = sqrt(-2 * log_tail)
    return x - (2.30753 + 0.27061 * x) / (1 + x * (0.99229 + 0.04481 * x))


def _log_gamma(x: Value) -> Value:
    """Stirling's series at x + 8."""
    pairs, far = x * (x + 7), x + 8
    product = pairs * (pairs + 6) * (pairs + 10) * (pairs + 12)  # x (x + 1) ... (x + 7)
    inverse = 1 / far
    series = inverse * polynomial(inverse * inverse, _STIRLING)
    return (far - 0.5) * log(far) - far + _LOG_ROOT_TAU + series - log(product)


class _Point(NamedTuple):
    """A beta distribution at some log odds, as a distribution of those."""

    log_below: Value
    log_density: Value
    rise: Value
    """The slope of `log_density`."""


class _Beta(NamedTuple):
    a: Value
    b: Value
    log_scale: Value
    valid: Value

    @classmethod
    def of(cls, a: Operand, b: Operand) -> "_Beta":
        a, b = of(a, F64), of(b, F64)
        valid = (a > 0) & (b > 0) & (a + b < 1e15)
        a, b = where(valid, a, 1), where(valid, b, 1)
        return cls(a, b, _log_gamma(a) + _log_gamma(b) - _log_gamma(a + b), valid)

    def at(self, log_odds: Value) -> _Point:
        a, b, lesser = self.a, self.b, exp(-abs(log_odds))
        log_density = where(log_odds < 0, a, -b) * log_odds - (a + b) * log1p(lesser) - self.log_scale
        greater = 1 / (1 + lesser)
        x, rest = where(log_odds < 0, lesser, 1) * greater, where(log_odds < 0, 1, lesser) * greater
        mirrored = x * (a + b + 2) > a + 1  # where the fraction of the upper tail is the one that converges quickly
        ratio = _tail_ratio(where(mirrored, rest, x), where(mirrored, b, a), where(mirrored, a, b))
        below = where(mirrored, 1 - exp(log_density) * ratio, ratio)
        return _Point(log(below) + where(mirrored, 0, log_density), log_density, a * rest - b * x)

    def rough_log_odds(self, deviate: Value) -> Value:
        """26.5.22, of the lower tail that matches this normal number's upper one."""
        a, b = maximum(self.a, 1), maximum(self.b, 1)
        first, second, skew = 1 / (2 * a - 1), 1 / (2 * b - 1), (deviate * deviate - 3) * (1 / 6)
        mean = 0.5 * (first + second)
        shift = deviate * sqrt(mean + skew * mean * mean) - (second - first) * (skew + 5 / 6 - 2 / 3 * mean)
        return log(a / b) - 2 * shift


def _tail_ratio(x: Value, a: Value, b: Value) -> Value:
    """The lower tail over x^a (1 - x)^b / B(a, b), by the continued fraction 26.5.8, two terms at a time."""
    first = 1 / (1 - (a + b) * x / (a + 1))
    value, top, bottom = (Variable(first.spread()) for _ in range(3))  # the last two are of the convergent before
    going, m = Variable.in_lanes(True, BOOL), Variable(of(1, F64))
    with repeat_while(lambda: going.value & (m.value < _MOST_TERMS)):
        centre = a + 2 * m.value
        scale = x / ((centre - 1) * centre * (centre + 1))
        even, odd = (
            m.value * (b - m.value) * (centre + 1) * scale,
            (a + m.value) * (a + b + m.value) * (1 - centre) * scale,
        )
        even_top, even_bottom = fused(even, top.value, value.value), fused(even, bottom.value, 1)
        unit = 1 / (even_bottom + odd)
        closer = fused(odd, value.value, even_top) * unit
        top.value, bottom.value = even_top * unit, even_bottom * unit
        moved = abs(closer - value.value) > 1e-11 * closer
        value.value = where(going.value, closer, value.value)
        going.value &= moved
        m.value += 1
    return value.value / a
