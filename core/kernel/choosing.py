"""Picking an arm in each lane: the highest, or one by lot."""

import math
from collections.abc import Callable

from banditgrid.core.kernel.state import Index, State
from banditgrid.core.lanes.flow import Variable, when
from banditgrid.core.lanes.maths import below, maximum
from banditgrid.core.lanes.values import F32, F64, I64, U32, Value, of, where

ByArm = Callable[[Index], Value]


def tabulated(state: State, function: ByArm, unroll: bool = True) -> ByArm:
    """`function`, worked out once for each arm. A long one is best left in a loop."""
    if state.variant.arms and unroll:
        values = [function(arm) for arm in range(state.variant.arms)]
        return lambda arm: values[arm]  # type: ignore[index]
    for arm in state.each_arm(unroll=False):
        value = function(arm)
        column = state.scratch(value.kind)
        column[arm] = value
    return column.__getitem__


def greatest(state: State, scores: ByArm) -> Value:
    if state.variant.arms:
        values = [scores(arm) for arm in range(state.variant.arms)]
        while len(values) > 1:  # by halves, so that the comparisons need not wait for each other
            values = [*values[2:], maximum(values[1], values[0])]
        return values[0]
    top = Variable(of(-math.inf, scores(0).kind).spread())
    for arm in state.each_arm():
        top.value = maximum(scores(arm), top.value)
    return top.value


def highest(state: State, scores: ByArm, ties: str, word: Callable[[], Value]) -> Value:
    """The arm with the highest score. `word` gives the bits that settle a random tie."""
    if state.variant.arms == 2:
        first, second = scores(0), scores(1)
        if ties != "random":
            return (second > first if ties == "first" else second >= first).to(U32)
        # The sign of the difference, or of the word: logic on conditions would be a third slower.
        return where(first.differs(second), (first - second).to(F32).reinterpreted(), word()) >> 31

    # One sum counts the arms at the top, in its lower half, and adds up their numbers in its upper half.
    kind, half = (U32, 16) if state.most_arms < 2**16 else (I64, 32)
    top, tally = greatest(state, scores), Variable.in_lanes(0, kind)
    for arm in state.each_arm():
        tally.value = where(scores(arm) == top, tally.value + ((of(arm, kind) << half) + 1), tally.value)
    chosen, tied = Variable((tally.value >> half).to(U32)), (tally.value & (2**half - 1)).to(U32)
    with when(tied > 1):
        rank = Variable(below(tied, word()) if ties == "random" else (tied - 1) * (ties == "last"))
        for arm in state.each_arm():
            at_top = scores(arm) >= top  # with ==, LLVM would save every condition above for this rare branch
            chosen.value = where(at_top & (rank.value == 0), of(arm, U32), chosen.value)
            rank.value = where(at_top, rank.value - 1, rank.value)
    return chosen.value


def total_of(state: State, weights: ByArm) -> Value:
    total = Variable.in_lanes(0, F64)
    for arm in state.each_arm():
        total.value += weights(arm)
    return total.value


def by_lot(state: State, weights: ByArm, mark: Value) -> Value:
    """The arm at which the running sum of the weights passes `mark`."""
    total, chosen = Variable.in_lanes(0, F64), Variable.in_lanes(0, U32)
    for arm in state.each_arm():
        total.value += weights(arm)
        chosen.value = where(total.value <= mark, chosen.value + 1, chosen.value)
    return chosen.value
