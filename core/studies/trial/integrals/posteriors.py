"""The arms' posteriors, each on an axis along which its density is smooth and log-concave."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TypeAlias

from banditgrid.core.kernel.memory.columns import Index, PerArm, put
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes.flow import Variable
from banditgrid.core.lanes.maths import exp, fused, log, maximum, minimum, polynomial, sqrt
from banditgrid.core.lanes.random import attempts
from banditgrid.core.lanes.values import F32, F64, Value, of, where

Parameters: TypeAlias = Callable[[Index], tuple[Value, Value]]
Point: TypeAlias = Sequence[Value]
"""What all arms' densities need to know of a place on the axis."""

_LEFT_OUT = 2e-6  # of all arms' tails together
_WIDTH = 3.6  # of a panel, in standard deviations
_LOG_ROOT_TWO_PI = 0.9189385332046728


class Posteriors(ABC):
    """An arm has no mass to speak of above `top`, nor below its mode where its log density is under `faint`."""

    def __init__(self, state: State) -> None:
        self._state = state
        self.mode, self.mean, self.top, self.faint = map(self._column, ("mode", "mean", "top", "faint"))
        self._width, self._constant = self._column("width"), self._column("constant")

    def _column(self, name: str) -> PerArm:
        return self._state.per_arm(f"{type(self).__name__} {name}", F64, None)

    def _tail(self) -> Value:
        return _LEFT_OUT / self._state.arms.to(F64)

    def _deviations(self) -> Value:
        """A panel's width. The highest of many arms has a sharper distribution than any one of them."""
        return _WIDTH / sqrt(fused(0.45, log(0.5 * maximum(self._state.arms.to(F64), 2)), 1))

    @abstractmethod
    def fit(self, parameters: Parameters, active: Callable[[Index], Value]) -> None: ...

    @abstractmethod
    def point(self, y: Value) -> Point: ...

    @abstractmethod
    def log_density(self, arm: Index, point: Point) -> Value: ...

    @abstractmethod
    def value(self, point: Point) -> Value:
        """The true mean that the point stands for, on the scale of `mean`."""

    @abstractmethod
    def reach(self, arm: Index, y: Value) -> Value:
        """How low a panel may go from y, and still follow this arm's density."""

    @abstractmethod
    def shifted(self, y: Value, gap: Value) -> tuple[Value, Value]:
        """Pairs of means that are `gap` apart have an axis too: the upper one's place at y, and ln of its slope.

        The lower one's place is the mirror image: minus the upper one's at -y.
        """

    @abstractmethod
    def unshifted(self, place: Value, gap: Value) -> Value:
        """The y at which the upper mean has this place, or minus infinity."""

    @abstractmethod
    def bounded(self, y: Value, gap: Value) -> Value:
        """How low a panel may go from y on the axis of pairs. It is y itself at that axis's end."""


class Normals(Posteriors):
    """The parameters are the mean and the standard deviation. The axis starts at the highest mean."""

    def fit(self, parameters: Parameters, active: Callable[[Index], Value]) -> None:
        origin, deviations = Variable.in_lanes(-math.inf, F64), self._deviations()
        reach = sqrt(-2 * log(self._tail() * 10))  # since the tail beyond z is below exp(-z^2 / 2) / 10
        for arm in self._state.each_arm(unroll=False):
            origin.value = where(active(arm), maximum(parameters(arm)[0], origin.value), origin.value)
        for arm in self._state.each_arm(unroll=False):
            mean, deviation = parameters(arm)
            mean -= origin.value
            deviation = maximum(deviation, maximum(1e-9 * abs(mean), 1e-150))  # as narrow as the axis can tell
            constant = -log(deviation) - _LOG_ROOT_TWO_PI
            values = {self.mode: mean, self.mean: mean, self._column("precision"): math.sqrt(0.5) / deviation}
            values |= {self.top: fused(reach, deviation, mean), self.faint: constant - 0.5 * reach * reach}
            put(arm, values | {self._width: deviations * deviation, self._constant: constant})

    def point(self, y: Value) -> Point:
        return [y]

    def log_density(self, arm: Index, point: Point) -> Value:
        distance = (point[0] - self.mode[arm]) * self._column("precision")[arm]
        return fused(-distance, distance, self._constant[arm])

    def value(self, point: Point) -> Value:
        return point[0]

    def reach(self, arm: Index, y: Value) -> Value:
        return minimum(y - self._width[arm], self.top[arm])

    def shifted(self, y: Value, gap: Value) -> tuple[Value, Value]:
        return y + 0.5 * gap, of(0, F64)

    def unshifted(self, place: Value, gap: Value) -> Value:
        return place - 0.5 * gap

    def bounded(self, y: Value, gap: Value) -> Value:
        return of(-math.inf, F64)


class Betas(Posteriors):
    """The parameters are the two shapes. The axis is the log odds, and a point is ln x and ln(1 - x)."""

    def fit(self, parameters: Parameters, active: Callable[[Index], Value]) -> None:
        deviations, tail = self._deviations(), self._tail()
        for arm in self._state.each_arm(unroll=False):
            a, b = parameters(arm)
            mean = a / (a + b)
            curvature, constant = mean * b, -_log_beta(a, b)
            root = sqrt(curvature)
            # A log-concave tail holds no more than its density over its slope.
            mode, faint = log(a / b), log(tail * minimum(curvature, 4 * root))
            values = {self._column("a"): a, self._column("b"): b, self.mode: mode, self.mean: mean, self.faint: faint}
            values |= {self._constant: constant, self._width: deviations / sqrt(curvature + 0.9)}
            put(arm, values | {self._column("widest"): 0.75 * deviations / minimum(curvature, root)})
            self.top[arm] = self._where_faint(arm, a, b, mode + 5 / root, active(arm))

    def _where_faint(self, arm: Index, a: Value, b: Value, guess: Value, needed: Value) -> Value:
        """Newton's method. Every tangent lies above the log density, so every step gives an upper bound."""
        y, waiting, level = Variable(guess), Variable(needed.spread()), self.faint[arm] - self._constant[arm]
        with attempts(waiting):
            (log_x, log_rest), odds = self.point(y.value), exp(-abs(y.value))
            x, rest = (where(likelier, 1, odds) * (1 / (1 + odds)) for likelier in (y.value > 0, y.value <= 0))
            closer = (level - (a + b) * fused(x, log_x, rest * log_rest)) / (a * rest - b * x)
            far = abs(y.value - closer) > maximum(0.25 * self._width[arm], 0.01 * abs(closer - self.mode[arm]))
            y.value = where(waiting.value, closer, y.value)
            waiting.value &= far
        return y.value

    def point(self, y: Value) -> Point:
        rounding = log(1 + exp(-abs(y)))
        return minimum(y, 0) - rounding, minimum(-y, 0) - rounding

    def log_density(self, arm: Index, point: Point) -> Value:
        a, b = self._column("a")[arm], self._column("b")[arm]
        return fused(a, point[0], fused(b, point[1], self._constant[arm]))

    def value(self, point: Point) -> Value:
        return exp(point[0])

    def reach(self, arm: Index, y: Value) -> Value:
        """Beyond the log odds of 1 in a + b, a density is a plain exponential, and small shapes stretch it far."""
        n = self._column("a")[arm] + self._column("b")[arm]
        beyond = abs(y) - log(1 + minimum(n, 1e30).to(F32))
        stretched = minimum(where(y > 0, 0.6, of(1.5, F64)) * beyond, self._column("widest")[arm])
        return minimum(y - maximum(stretched, self._width[arm]), self.top[arm])

    def shifted(self, y: Value, gap: Value) -> tuple[Value, Value]:
        gap = _inside(gap)
        raised = log(gap + exp(y))
        return raised - log(1 - gap), y - raised

    def unshifted(self, place: Value, gap: Value) -> Value:
        gap = _inside(gap)
        odds = (1 - gap) * exp(place) - gap
        return where(odds > 0, log(odds), -math.inf)

    def bounded(self, y: Value, gap: Value) -> Value:
        return where(y > log(_inside(gap)) - 20, y - 1.25, y)


def _inside(gap: Value) -> Value:
    return minimum(maximum(gap, 1e-30), 1 - 1e-12)


def _log_beta(a: Value, b: Value) -> Value:
    """By Stirling's series for shapes that are 4 larger, with no difference of large terms."""

    def rising(x: Value) -> Value:
        outer = x * (x + 3)
        return outer * (outer + 2)

    def correction(x: Value) -> Value:
        inverse = 1 / x.to(F32)
        return inverse * polynomial(inverse * inverse, [1 / 12, -1 / 360, 1 / 1260])

    first, second, n = a + 4, b + 4, a + b
    both = first + second
    factor = rising(n) * rising(n + 4) / (rising(a) * rising(b)) * sqrt(both / (first * second))
    corrections = correction(first) + correction(second) - correction(both)
    return fused(first, log(first / both), second * log(second / both)) + log(factor) + _LOG_ROOT_TWO_PI + corrections
