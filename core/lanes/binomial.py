"""Binomial counts by inversion: one word for each draw, so that games on the same words stay close."""

from banditgrid.core.lanes.flow import Variable, when
from banditgrid.core.lanes.maths import exp, floor, fused, log1p, maximum, minimum, polynomial, sqrt
from banditgrid.core.lanes.normal import normal_quantile
from banditgrid.core.lanes.samplers import counted_up
from banditgrid.core.lanes.values import F32, F64, Value, where

_EXPANDING_FROM = 25  # the variance from which the expansion's probabilities are within 3e-7


def binomial_quantile(word: Value, n: Value, success: Value) -> Value:
    """The successes in n trials for 32 random bits. It rises with `normal_quantile(word)`, and with n and `success`."""
    n, success = n.to(F64).spread(), success.to(F64).spread()
    common = success > 0.5  # the rarer outcome is the one counted
    p, word = where(common, 1 - success, success), where(common, word ^ 2**31, word)
    mean = n * p
    variance = mean * (1 - p)
    large = variance >= _EXPANDING_FROM
    count = Variable.in_lanes(0, F64)
    with when(large):
        offset = _cornish_fisher(normal_quantile(word), sqrt(variance.to(F32)), (1 - 2 * p).to(F32))
        count.value = where(large, minimum(maximum(floor(mean + 0.5 + offset), 0), n), 0)
    with when(small := ~large & (mean > 0)):
        tail, odds = fused((word & (2**31 - 1)).to(F64), 2.0**-32, 2.0**-33), p / (1 - p)
        luck = where(word >= 2**31, tail, 1 - tail)
        found = counted_up(small, luck, exp(n * log1p(-p)), lambda k: odds * (n - (k - 1)) * (1 / k))
        count.value = where(small, found, count.value)
    return where(common, n - count.value, count.value)


def _cornish_fisher(z: Value, deviation: Value, skew: Value) -> Value:
    """How far the quantile at z lies from the mean, for the smooth distribution that rounds to the binomial.

    Its cumulants are the binomial's less those of a uniform rounding error. `skew` is 1 - 2 p.
    """
    s, w = skew * skew, z * z
    by_order = [
        skew * (w - 1) * (1 / 6),
        z * fused(w, s - 3, 3 - 7 * s) * (1 / 144),
        skew * (9 - s) * polynomial(w, [-1 / 405, 7 / 6480, 1 / 2160]),
        z * _in_both(w, s, 622080, [(4887, 6282, -433), (-324, -2124, 256), (-351, -486, 9)]),
        skew
        * _in_both(w, s, 6531840, [(8640, -14208, 1472), (-66555, -15546, -923), (5805, 5238, -243), (2700, 936, 12)]),
    ]
    return fused(deviation, z, polynomial(1 / deviation, by_order))


def _in_both(w: Value, s: Value, divisor: int, rows: list[tuple[int, int, int]]) -> Value:
    """A polynomial in w whose coefficients are polynomials in s."""
    return polynomial(w, [polynomial(s, [term / divisor for term in row]) for row in rows])
