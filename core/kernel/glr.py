"""The generalised likelihood ratio of Garivier and Kaufmann (2016), for rewards between 0 and 1."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from banditgrid.core.kernel.memory.columns import Index
from banditgrid.core.lanes.flow import Variable
from banditgrid.core.lanes.maths import log, maximum, minimum
from banditgrid.core.lanes.values import BOOL, F64, U32, Value, of, where


class Average(NamedTuple):
    n: Value
    mean: Value


def kl(p: Value, q: Value) -> Value:
    """The divergence of two coins. q may be 0 or 1 only where p is."""
    return where(p > 0, p * log(p / q), 0) + where(p < 1, (1 - p) * log((1 - p) / (1 - q)), 0)


def glr(leader: Average, other: Average) -> Value:
    """The evidence that two tried arms differ."""
    pooled = (leader.n * leader.mean + other.n * other.mean) / (leader.n + other.n)
    return maximum(leader.n * kl(leader.mean, pooled) + other.n * kl(other.mean, pooled), 0)


def glr_threshold(n: Value, delta: Value) -> Value:
    """After n rewards."""
    return log((log(n) + 1) / delta)


def glr_verdict(
    arms: Callable[[], Iterator[Index]], average: Callable[[Index], Average], delta: Value
) -> tuple[Value, Value]:
    """The arm with the highest mean, and whether it has won. Averages have 64 bits. Arms that tie cannot win."""
    leader, tried = Variable.in_lanes(0, U32), Variable.in_lanes(True, BOOL)
    n, mean, rewards = (Variable.in_lanes(start, F64) for start in (0, -math.inf, 0))
    for arm in arms():
        own = average(arm)
        ahead = own.mean > mean.value
        leader.value, n.value = where(ahead, of(arm, U32), leader.value), where(ahead, own.n, n.value)
        mean.value = where(ahead, own.mean, mean.value)
        tried.value &= own.n > 0
        rewards.value += own.n
    least = Variable.in_lanes(math.inf, F64)
    for arm in arms():
        evidence = minimum(glr(Average(n.value, mean.value), average(arm)), least.value)
        least.value = where(leader.value == of(arm, U32), least.value, evidence)
    return leader.value, tried.value & (least.value > glr_threshold(rewards.value, delta))
