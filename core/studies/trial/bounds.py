"""The bounds that a z statistic must pass at each look. They are rounded, so that every machine has the same ones."""

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from statistics import NormalDist

import numpy as np
from numpy.polynomial import chebyshev, legendre

from banditgrid.core.spec.domains import Floats

_DECIMALS = 6
_FURTHEST = 37.0  # a normal number's chance of passing it is about the smallest float
_TAIL = 7.0
_NODES, _FINE, _GAUSS = 96, 4096, 40


def _tail(z: float) -> float:
    return 0.5 * math.erfc(z / math.sqrt(2))


def _quantile(tail: float) -> float:
    return -NormalDist().inv_cdf(tail) if tail > 1e-300 else math.inf


def fixed_bound(level: float) -> float:
    """For one look, and this level on a side."""
    return round(_quantile(level), _DECIMALS)


SPENDING: dict[str, Callable[[float, float], float]] = {
    "obrien_fleming": lambda level, known: 2 * _tail(_quantile(level / 2) / math.sqrt(known)),
    "pocock": lambda level, known: level * math.log1p((math.e - 1) * known),
}


@cache
def _grids() -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """Chebyshev's nodes, finer ones, the matrix that interpolates from those to these, and Gauss's rule."""
    coarse, fine = chebyshev.chebpts2(_NODES), chebyshev.chebpts2(_FINE)
    refine = chebyshev.chebvander(fine, _NODES - 1) @ np.linalg.inv(chebyshev.chebvander(coarse, _NODES - 1))
    return coarse, fine, refine, *legendre.leggauss(_GAUSS)


class _Survivors:
    """For each z at a look, the chance that a path through it has passed no bound by then."""

    def __init__(self, known: float, bound: float, sides: int, before: "_Survivors | None") -> None:
        coarse, fine, refine, _, _ = _grids()
        self._known, self._high = known, min(bound, _FURTHEST)
        self._low = -self._high if sides == 2 else min(-_TAIL, self._high - 1)
        middle, half = (self._high + self._low) / 2, (self._high - self._low) / 2
        self._places = middle + half * fine
        self._chances = refine @ before._given(middle + half * coarse, known) if before else np.ones(_FINE)
        self._open = sides == 1

    def _steps_to(self, known: float) -> tuple[float, float]:
        """The correlation with a later z, and either one's standard deviation given the other."""
        return math.sqrt(self._known / known), math.sqrt((known - self._known) / known)

    def _between(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """A row of nodes for the part of each range that lies within the bounds, and their weights times chances."""
        *_, nodes, weights = _grids()
        high = np.minimum(high, self._high)
        half = np.maximum(high - (low if self._open else np.maximum(low, self._low)), 0)[:, None] / 2
        places = high[:, None] + half * (nodes - 1)
        return places, half * weights * np.interp(places, self._places, self._chances)

    def _given(self, later: Floats, known: float) -> Floats:
        correlation, deviation = self._steps_to(known)
        places, weights = self._between(
            correlation * later - _TAIL * deviation, correlation * later + _TAIL * deviation
        )
        distances = (places - correlation * later[:, None]) / deviation
        return np.asarray((weights * np.exp(-0.5 * distances**2)).sum(1) / (deviation * math.sqrt(2 * math.pi)))

    def bound(self, known: float, spent: float, spending: float) -> float:
        """The later bound that paths pass for the first time with the chance `spending`, by Newton's method."""
        correlation, deviation = self._steps_to(known)
        low, high = _quantile(spent + spending), _quantile(spending)
        bound = low
        while high - low > 1e-10:
            centre = min(correlation * bound, self._high)
            edges = np.array([centre - _TAIL * deviation, centre + _TAIL * deviation, max(centre, 0) + _TAIL])
            places, weights = (part.ravel() for part in self._between(edges[:-1], edges[1:]))
            weights, distances = weights * np.exp(-0.5 * places**2), (bound - correlation * places) / deviation
            passing = float(weights @ list(map(_tail, distances.tolist()))) / math.sqrt(2 * math.pi)
            slope = float(weights @ np.exp(-0.5 * distances**2)) / (2 * math.pi * deviation)
            low, high = (bound, high) if passing > spending else (low, bound)
            step = math.log(passing / spending) * passing / slope if min(passing, slope) > 0 else math.inf
            if abs(step) < 1e-10:
                return float(bound + step)
            bound = bound + step if low < bound + step < high else (low + high) / 2
        return float(bound)


@lru_cache(4096)
def spending_bounds(name: str, level: float, sides: int, shares_known: Sequence[float]) -> list[float]:
    """Lan and DeMets's (1983), for this level on each side, at looks that know these rising shares of the data."""
    bounds, spent, survivors = [], 0.0, None
    for known in shares_known:
        spending = SPENDING[name](level, known) - spent if known > 0 else 0.0
        if spending < 1e-250:
            bounds.append(math.inf)
            continue
        bound = survivors.bound(known, sides * spent, spending) if survivors else _quantile(spending)
        bounds.append(round(bound, _DECIMALS))
        spent, survivors = spent + spending, _Survivors(known, bounds[-1], sides, survivors)
    return bounds
