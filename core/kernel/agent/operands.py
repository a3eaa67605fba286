"""The toolkit's forms of some operations, which take what an author may well pass and hide no mistake."""

import math
from collections.abc import Callable
from functools import wraps

from banditgrid.core.lanes import maths
from banditgrid.core.lanes.checking import NOT_A_CONDITION
from banditgrid.core.lanes.values import BOOL, F64, Operand, Value, of, where


def as_value(number: Operand) -> Value:
    if not isinstance(number, Value | int | float):
        raise TypeError(f"a number is needed here, not {type(number).__name__}")
    return number if isinstance(number, Value) else of(number, BOOL if isinstance(number, bool) else F64)


def as_condition(condition: Value) -> Value:
    if as_value(condition).kind != BOOL:
        raise TypeError(NOT_A_CONDITION)
    return as_value(condition)


def coarse(x: Value, bits: int) -> Value:
    """To so many binary places, so that scores which are equal but for their rounding errors tie."""
    rounder = 1.5 * 2.0 ** (52 - bits)
    return (as_value(x).to(F64) + rounder) - rounder


def _defined_from(least: float, function: Callable[[Value], Value]) -> Callable[[Value], Value]:
    """NaN for NaN and below `least`, where the quick `function` gives some number."""

    @wraps(function)
    def defined(x: Value) -> Value:
        x = as_value(x)
        return where(x >= least, function(x), math.nan)

    return defined


log, log1p = _defined_from(0, maths.log), _defined_from(-1, maths.log1p)
inverse_root = _defined_from(0, maths.inverse_root)
