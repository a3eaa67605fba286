"""Solving an equation in each lane."""

import math
from collections.abc import Callable

from banditgrid.core.lanes.flow import Variable, repeat_while
from banditgrid.core.lanes.values import BOOL, I64, Operand, Value, of, where

_MOST_STEPS = 100


def root(
    function: Callable[[Value], tuple[Value, Value]],
    start: Value,
    tolerance: Operand,
    low: Operand = -math.inf,
    high: Operand = math.inf,
) -> Value:
    """Where a rising or falling `function`, which gives its value and its slope, is 0.

    Newton's method, until a step is within `tolerance`. A step that would leave what is known to hold the root,
    at first from `low` to `high`, halves that instead.
    """
    x, left, right = (Variable.in_lanes(point, start.kind) for point in (start, low, high))
    going, steps = Variable.in_lanes(True, BOOL), Variable(of(0, I64))
    with repeat_while(lambda: going.value & (steps.value < _MOST_STEPS)):
        value, slope = function(x.value)
        move = where(value == 0, 0, -value / slope)
        left.value, right.value = where(move > 0, x.value, left.value), where(move < 0, x.value, right.value)
        far, stepped = abs(move) > tolerance, x.value + move
        outside = far & ((stepped <= left.value) | (stepped >= right.value))
        x.value = where(going.value, where(outside, 0.5 * (left.value + right.value), stepped), x.value)
        going.value &= far
        steps.value += 1
    return x.value
