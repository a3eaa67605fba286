"""Integrals over several posteriors at once, by Gauss collocation from the top of the axis downwards.

An arm's chance of being the best is the integral of its density times the others' distribution functions. Those are
integrals of densities too, so one pass over shared panels gives all of them. Each panel is as wide as the narrowest
posterior in it allows, and the pass ends where the best arm can hardly lie.
"""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, reduce
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.polynomial import legendre

from banditgrid.core.kernel.memory.columns import Index
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes.flow import Variable, repeat_while
from banditgrid.core.lanes.maths import exp, fused, log, maximum, minimum
from banditgrid.core.lanes.values import F32, F64, I64, Value, of, where
from banditgrid.core.studies.trial.integrals.posteriors import Point, Posteriors

NODES = 8
NEGLIGIBLE = 1e-6
_MOST_PANELS = 2000  # shapes of 1e-100 take 700. This only ends the loop of a lane whose numbers have become NaN

Members: TypeAlias = Callable[[], Iterator[tuple[Index, Value]]]
"""Loops over arms, giving each with the lanes in which it takes part."""


class _Rule(NamedTuple):
    """On a panel from 0 to 1."""

    nodes: list[float]
    weights: list[float]
    partial: list[list[float]]
    """The weights of the integral up to each node."""


@cache
def _rule() -> _Rule:
    nodes, weights = legendre.leggauss(NODES)
    basis = np.linalg.inv(legendre.legvander(nodes, NODES - 1))
    partial = legendre.legval(nodes, legendre.legint(basis, lbnd=-1)).T
    # Rounded, so that no system's linear algebra can move a number.
    return _Rule(*(np.round(part / 2, 10).tolist() for part in (nodes + 1, weights, partial)))


def weighted(values: Sequence[Value], weights: Sequence[float | Value]) -> Value:
    total = values[0] * weights[0]
    for value, weight in zip(values[1:], weights[1:], strict=True):
        total = fused(value, weight, total)
    return total


class Panel(NamedTuple):
    """A panel's nodes as one curve sees them, and at each ln of the length that it stands for."""

    points: list[Point]
    scales: list[Value]
    end: Value
    """The place of the last node."""


class Curve:
    """The arms' distribution functions along the axis, or as the upper (1) or lower (-1) of two means `gap` apart."""

    def __init__(self, state: State, posteriors: Posteriors, side: int = 0, gap: Value | None = None) -> None:
        self._posteriors, self._side, self._gap = posteriors, side, gap
        self.below = state.per_arm(f"mass below {side}", F32, None)

    def place(self, y: Value) -> tuple[Value, Value | None]:
        if self._gap is None:
            return y, None
        place, log_slope = self._posteriors.shifted(self._side * y, self._gap)
        return self._side * place, log_slope

    def _at(self, place: Value) -> Value:
        return place if self._gap is None else self._side * self._posteriors.unshifted(self._side * place, self._gap)

    def top(self, members: Members) -> Value:
        top = Variable.in_lanes(-math.inf, F64)
        for arm, present in members():
            top.value = where(present, maximum(self._posteriors.top[arm], top.value), top.value)
        return self._at(top.value)

    def reach(self, members: Members, y: Value) -> Value:
        (place, _), lowest = self.place(y), Variable.in_lanes(-math.inf, F64)
        for arm, present in members():
            own = maximum(self._posteriors.reach(arm, place), lowest.value)
            lowest.value = where(present & (self.below[arm] > 0), own, lowest.value)
        if self._gap is None:
            return lowest.value
        return maximum(self._at(lowest.value), self._posteriors.bounded(y, self._gap))

    def panel(self, nodes: list[Value], log_width: Value) -> Panel:
        places = [self.place(node) for node in nodes]
        scales = [log_width if log_slope is None else log_width + log_slope for _, log_slope in places]
        return Panel([self._posteriors.point(place) for place, _ in places], scales, places[-1][0])

    def advance(self, arm: Index, present: Value, panel: Panel) -> tuple[list[Value], list[Value]]:
        """Take the arm through the panel. Gives the mass that each node stands for, and the mass below it."""
        posteriors, rule, before = self._posteriors, _rule(), self.below[arm]
        alive, logs = present & (before > 0), [posteriors.log_density(arm, point) for point in panel.points]
        heights = [where(alive, exp((own + scale).to(F32)), 0) for own, scale in zip(logs, panel.scales, strict=True)]
        masses = [height * weight for height, weight in zip(heights, rule.weights, strict=True)]
        passed = alive & (panel.end < posteriors.mode[arm]) & (logs[-1] < posteriors.faint[arm])
        self.below[arm] = where(passed, 0, before - reduce(operator.add, masses))
        return masses, [before - weighted(heights, row) for row in rule.partial]


class Quadrature:
    """The panels from `top` down. A lane whose pass has ended gets no mass from them, and should be left `present`."""

    def __init__(self, top: Value, needed: Value) -> None:
        self.y, self.going = Variable(top.spread()), Variable(needed.spread() & (top > -math.inf))

    @contextmanager
    def panels(self, reach: Callable[[Value], Value]) -> Iterator[tuple[list[Value], Value]]:
        """The body gets a panel's nodes and ln of its width, and may end lanes by `going`."""
        made = Variable(of(0, I64))
        with repeat_while(lambda: self.going.value.any() & (made.value < _MOST_PANELS)):
            y = self.y.value
            low = reach(y)
            self.going.value &= (low < y) & (low > -math.inf)
            self.y.value = where(self.going.value, low, y)
            width = y - self.y.value
            yield [fused(width, -node, y) for node in _rule().nodes], log(width)
            made.value += 1


def mass_below(state: State, posteriors: Posteriors, arm: Index, place: Value, needed: Value) -> Value:
    """One arm's distribution function."""
    curve, quadrature = (
        Curve(state, posteriors),
        Quadrature(posteriors.top[arm], needed & (place < posteriors.top[arm])),
    )
    curve.below[arm] = 1
    with quadrature.panels(lambda y: maximum(place, posteriors.reach(arm, y))) as (nodes, log_width):
        curve.advance(arm, quadrature.going.value, curve.panel(nodes, log_width))
        quadrature.going.value &= (curve.below[arm] > 0) & (quadrature.y.value > place)
    return minimum(maximum(curve.below[arm], 0), 1)
