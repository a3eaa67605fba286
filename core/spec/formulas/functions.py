"""The operators and functions of formulas, written once for NumPy's arrays and for a kernel's values.

They have the infinities and NaNs of ordinary arithmetic. All are made of operations that IEEE 754 fixes: the system's
logarithms and sines, and NumPy's, differ between machines.
"""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any, Generic, TypeVar

import numpy as np

from banditgrid.core.comparisons import COMPARISONS
from banditgrid.core.lanes import maths
from banditgrid.core.lanes.values import Value, where

X = TypeVar("X", bound=Any)

_DIGITS = 12
_NOISE = 1e-14  # a difference of this share of its terms, or less, is what their rounding left
_SINE = [(-1) ** k / math.factorial(2 * k + 1) for k in range(11)]
_ATANH = [2 / (2 * k + 1) for k in range(10)]
_EXPONENTIAL = [1 / math.factorial(k) for k in range(14)]


@dataclass(frozen=True)
class Functions(Generic[X]):
    where: Callable[..., X]
    floor: Callable[[X], X]
    sqrt: Callable[[X], X]
    exp: Callable[[X], X]
    log_of_positive: Callable[[X], X]

    @cached_property
    def by_name(self) -> dict[str, Callable[..., X]]:
        return {
            "+": operator.add,
            "-": operator.sub,
            "*": operator.mul,
            "/": operator.truediv,
            "**": self._power,
            "sqrt": self.sqrt,
            "log": self._log,
            "exp": self.exp,
            "abs": abs,
            "min": lambda *values: reduce(lambda a, b: self.where((a != a) | (a < b), a, b), values),
            "max": lambda *values: reduce(lambda a, b: self.where((a != a) | (a > b), a, b), values),
            "sin": lambda x: self._sine(x / math.pi),
            "cos": lambda x: self._sine(x / math.pi + 0.5),
            "floor": lambda x: self.floor(self.rounded(x)),
            "kl": self.kl,
            "if": lambda condition, yes, no: self.where(condition != 0, yes, no),
            "and": lambda *values: reduce(lambda a, b: self.where(a != 0, b, a), values),
            "or": lambda *values: reduce(lambda a, b: self.where(a != 0, a, b), values),
            **{symbol: partial(self._compared, holds) for symbol, holds in COMPARISONS.items()},
        }

    @cached_property
    def for_decimals(self) -> dict[str, Callable[..., X]]:
        """The same, but 1 - 0.9 - 0.1 is 0."""
        return self.by_name | {"+": lambda a, b: self._difference(a, -b), "-": self._difference}

    def rounded(self, x: X) -> X:
        """To 12 significant digits. From 1e-11 to 1e33 the scale is exact, so this is the decimal that one types."""
        size = abs(x)
        up = down = 0 * self.where(size < math.inf, size, 0) + 1
        for factor in (1e128, 1e64, 1e32, 1e16, 1e8, 1e4, 1e2, 1e1):
            up = self.where(size * up * factor < 10**_DIGITS, up * factor, up)
            down = self.where(size >= down * factor * 10 ** (_DIGITS - 1), down * factor, down)
        rounded: X = self.floor(x * up / down + 0.5) * down / up
        return rounded

    def kl(self, p: X, q: X) -> X:
        """The divergence of two coins."""
        wins = self.where(p > 0, p * self._log(p / abs(q)), 0)  # q may be -0
        ratio: Any = (1 - p) / (1 - q)
        losses = self.where(p < 1, (1 - p) * self._log(ratio), 0)
        valid = (p >= 0) & (p <= 1) & (q >= 0) & (q <= 1)
        return self.where(valid, self.where(wins + losses > 0, wins + losses, 0), math.nan)

    def _compared(self, holds: Callable[[X, X], Any], a: X, b: X) -> X:
        """1 or 0. Numbers that differ only by their rounding are equal."""
        left, right = self.where(abs(a - b) < _NOISE * abs(a), b, a), b
        zero = 0 * self.where(abs(a) < math.inf, abs(a), 0)
        return self.where(holds(left, right), zero + 1, zero)

    def _difference(self, a: X, b: X) -> X:
        return self.where(abs(a - b) < _NOISE * abs(a), 0, a - b)

    def _log(self, x: X) -> X:
        usual = self.where(x < math.inf, self.log_of_positive(x), x)
        return self.where(x > 0, usual, self.where(x == 0, -math.inf, math.nan))

    def _power(self, base: X, exponent: X) -> X:
        size, half = self.exp(exponent * self._log(abs(base))), exponent * 0.5
        if_odd = self.where(self.floor(exponent) == exponent, -size, math.nan)
        of_negative = self.where(self.floor(half) == half, size, if_odd)
        return self.where((exponent == 0) | (base == 1), 1, self.where(base < 0, of_negative, size))

    def _sine(self, half_turns: X) -> X:
        whole = self.floor(half_turns + 0.5)
        angle = math.pi * self._difference(half_turns, whole)
        sine = angle * _polynomial(angle * angle, _SINE)
        sine = self.where(sine > 1, 1, self.where(sine < -1, -1, sine))
        return self.where(self.floor(whole * 0.5) == whole * 0.5, sine, -sine)


def _polynomial(x: Any, coefficients: Sequence[float]) -> Any:
    return reduce(lambda total, coefficient: total * x + coefficient, reversed(coefficients))


def _array_log(x: Any) -> Any:
    """By the method of `maths.log`, but NumPy has no fused multiply-add."""
    exponent = np.frexp(x * math.sqrt(0.5))[1]
    mantissa = np.ldexp(x, -exponent)
    ratio = (mantissa - 1) / (mantissa + 1)
    return ratio * _polynomial(ratio * ratio, _ATANH) + exponent * math.log(2)


def _array_exp(x: Any) -> Any:
    bounded = np.clip(x, -800, 800)
    exponent = np.rint(np.nan_to_num(bounded) / math.log(2))
    rest = bounded - exponent * maths.LN2_HIGH - exponent * maths.LN2_LOW
    return np.ldexp(_polynomial(rest, _EXPONENTIAL), exponent.astype(np.int32))


def _kernel_log(x: Value) -> Value:
    tiny = x < maths.SMALLEST[x.kind]
    scaled = maths.log(where(tiny, x * 2.0**64, x))
    return where(tiny, scaled - 64 * math.log(2), scaled)


ON_ARRAYS: Functions[Any] = Functions(np.where, np.floor, np.sqrt, _array_exp, _array_log)
IN_KERNELS: Functions[Value] = Functions(where, maths.floor, maths.sqrt, maths.exp, _kernel_log)
