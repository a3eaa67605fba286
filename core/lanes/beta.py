"""A beta number from one word, by rejection.

By Wilson and Hilferty (1931), a gamma number of shape d + 1/3 is nearly d (1 + c z)³, with c = 1 / (3 √d) and a normal
z. By Geary (1930), the ratio r of two such brackets makes (r - 1) / √(c₁² + c₂² r²) nearly normal. Solved for r, that
turns one normal number into the beta's odds, (d₁ / d₂) r³. Rejecting at most 8% of them makes it exact.
"""

from typing import NamedTuple

from banditgrid.core.lanes.maths import fused, log, log1p, maximum, minimum, sqrt
from banditgrid.core.lanes.values import Value, where

GOLDEN = 0x9E3779B9


class Candidate(NamedTuple):
    """For shapes of 1 or more."""

    first: Value
    second: Value
    """The c of each shape."""
    word: Value
    z: Value
    """The word's normal quantile."""

    @property
    def ratio(self) -> Value:
        """r, in the form that does not cancel on its side of 1. Where z has none, it is not between 0 and infinity."""
        (first, second), rising = self._squares(), self.z > 0
        larger = 1 + sqrt(fused(second, 1 - first, first))
        return where(rising, larger, 1 - first) / where(rising, 1 - second, larger)

    @property
    def doubtful(self) -> Value:
        """Whether it needs `accepted`. The bound on its chance of rejection is a fit, which the tests hold it to."""
        first, second = self._squares()
        bound = fused(self.z * self.z, maximum(first, second), 6 * minimum(first, second))
        return bound >= self._luck(10.4) * fused(0.8 * self.z, self.first - self.second, 1)

    def accepted(self, ratio: Value) -> Value:
        """By the two densities, with the chance r^(3 d₁) exp(z² / 2) m₂^(3/2) / (m₁ m₃^(d₁ + d₂ + 2/3)).

        There mₖ = 1 - p + p rᵏ and p = d₁ / (d₁ + d₂). The lesser shape is taken as the first, so that little cancels.
        """
        r = where(self.first >= self.second, ratio, 1 / ratio)
        wide, narrow = (c * c for c in (maximum(self.first, self.second), minimum(self.first, self.second)))
        p = narrow / (wide + narrow)
        m1, m2 = fused(p, r - 1, 1), fused(p, fused(r, r, -1), 1)
        part = (1 - self._luck(1)) * m1
        needed = log(part * part / (m2 * m2 * m2)) - self.z * self.z
        given = 3 * p * log(r) - fused(6 * wide, p, 1) * log1p(p * fused(r * r, r, -1))
        return (minimum(ratio, 1 / ratio) > 0) & (4.5 * wide * p * needed < given)

    def _luck(self, most: float) -> Value:
        """Uniform, and evenly spread over every range of z: together they are a lattice of 2^32 points."""
        return (self.word * GOLDEN >> 1).to(self.z.kind) * (most * 2.0**-31)

    def _squares(self) -> tuple[Value, Value]:
        first, second = self.first * self.z, self.second * self.z
        return first * first, second * second
