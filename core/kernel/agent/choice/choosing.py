"""Picking an arm in each lane: the highest, or one by lot. Few arms and many are picked from with the same result."""

import math
from collections.abc import Callable, Iterable
from itertools import accumulate

from banditgrid.core.kernel.agent.choice.groups import ArmValues
from banditgrid.core.kernel.agent.choice.leader import Leader
from banditgrid.core.kernel.agent.knowledge.totals import exact_lead
from banditgrid.core.kernel.memory.columns import Index
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes.flow import Variable, span, when
from banditgrid.core.lanes.maths import below, maximum, minimum
from banditgrid.core.lanes.random import Shape, unchanged
from banditgrid.core.lanes.values import F32, F64, I64, U32, Kind, Value, intrinsic, of, where
from banditgrid.core.lanes.words import signed_less

_RANKED = 8
_SUMMED = 16  # no fewer than can be unrolled, or the sums of few arms and of many would round differently


def _by_halves(values: list[Value], combine: Callable[[Value, Value], Value]) -> Value:
    """So that the steps need not wait for each other."""
    while len(values) > 1:
        values = [*values[2:], combine(values[1], values[0])]
    return values[0]


def _leaders(scores: list[Value], term: Callable[[int], int]) -> tuple[Value, Value]:
    """The top score, and the sum of `term` over the places of the arms that have it."""
    top = _by_halves(scores, maximum)
    halves = [of(0, I64 if top.kind == F64 else U32)] * 2  # as wide as the scores, so that no condition is repacked
    for place, score in enumerate(scores):
        halves[place % 2] = where(score == top, halves[place % 2] + term(place), halves[place % 2])
    return top, (halves[0] + halves[1]).to(U32)


def _ones(bits: Value) -> Value:
    return intrinsic("ctpop", bits)


def _place_of_bit(bits: Value, rank: Value, length: int) -> Value:
    """Of the set bit that has `rank` others below it."""
    place = of(0, U32)
    for half in (2**power for power in reversed(range((length - 1).bit_length()))):
        lower = _ones((bits >> place) & (2**half - 1))
        place, rank = where(rank >= lower, place + half, place), where(rank >= lower, rank - lower, rank)
    return place


def greatest(scores: ArmValues) -> Value:
    if scores.few:
        return _by_halves(scores.few, maximum)
    [tops] = scores.summaries(_RANKED, -math.inf, lambda values: [_by_halves(values, maximum)])
    return _greatest_of(tops.row, span(1, scores.groups(_RANKED)))


def _greatest_of(values: Callable[[Index], Value], after_first: Iterable[Value]) -> Value:
    top = Variable(values(0))
    for index in after_first:
        top.value = maximum(values(index), top.value)
    return top.value


def _side(word: Value) -> Value:
    return 0 - (word >> 31)


def pick_among(state: State) -> Shape:
    """Between two arms only a word's highest bit counts, and comparing fractions needs it in every place."""
    return _side if state.variant.fractions else unchanged


def highest(state: State, scores: ArmValues, ties: str, word: Callable[[], Value]) -> Value:
    """The arm with the highest score. `word` gives the bits that settle a random tie, shaped by `pick_among`."""

    def rank_among(tied: Value) -> Value:
        return below(tied, word()) if ties == "random" else (tied - 1) * (ties == "last")

    if state.variant.arms == 2:
        first, second = scores.few
        if (lead := exact_lead(first, second)) is not None:  # no division is waited for
            return signed_less(word() if ties == "random" else of(-(ties == "last"), U32), lead).to(U32)
        if ties != "random":
            return (second > first if ties == "first" else second >= first).to(U32)
        # The sign of the difference, or of the word: logic on conditions would be a third slower.
        return where(first.differs(second), (first - second).to(F32).reinterpreted(), word()) >> 31

    def among_few() -> tuple[Value, Value, Value]:
        # In hexadecimal, the last digit is a lone leader's place, and the two before count the leaders.
        top, marks = _leaders(scores.few, lambda place: (0x1000 << place) + 0x10 + place)
        chosen, bits = Variable(marks & 0xF), marks >> 12
        with when(tied := marks & 0xFF0 != 0x10):
            chosen.value = _place_of_bit(bits, rank_among(_ones(bits)), state.variant.arms)
        lower = _by_halves([where(score == top, -math.inf, score) for score in scores.few], maximum)
        return chosen.value, top, where(tied, top, lower)

    if (column := scores.column) and column.settles and not column.written:
        return Leader(state, column).arm(among_few)
    if scores.few:
        return among_few()[0]

    def summary(values: list[Value]) -> tuple[Value, Value]:
        return _leaders(values, lambda place: (1 << place) + (1 << _RANKED))  # a bit for each, below their number

    (tops, leaders), groups = scores.summaries(_RANKED, -math.inf, summary), scores.groups(_RANKED)
    last = groups - 1  # its padding must not tie with scores of minus infinity
    bits = leaders.row(last) & ((of(1, U32) << (state.arms - last * _RANKED)) - 1)
    leaders.set_row(last, bits | (_ones(bits) << _RANKED))
    top, tied = _greatest_of(tops.row, span(1, groups)), Variable.in_lanes(0, U32)
    for group in span(0, groups):
        tied.value += where(tops.row(group) == top, leaders.row(group) >> _RANKED, 0)
    rank, found = Variable(rank_among(tied.value)), [Variable.in_lanes(0, U32) for _ in range(3)]
    for group in span(0, groups):
        bits = where(tops.row(group) == top, leaders.row(group), 0)
        for variable, value in zip(found, (group.to(U32), bits, rank.value), strict=True):
            variable.value = where(rank.value < bits >> _RANKED, value, variable.value)
        rank.value -= bits >> _RANKED  # past its group, it wraps around to a huge number
    return found[0].value * _RANKED + _place_of_bit(found[1].value, found[2].value, _RANKED)


def total_of(weights: Callable[[Index], Value], indices: Iterable[Index], kind: Kind = F64) -> Value:
    total = Variable.in_lanes(0, kind)
    for index in indices:
        total.value += weights(index)
    return total.value


def _running_sums(start: Value, weights: Iterable[Value]) -> list[Value]:
    return list(accumulate(weights, initial=start))[1:]


class _Search:
    """Is shown rising sums, and keeps how many of them do not pass `mark`, and the last of those."""

    def __init__(self, mark: Value, sums: Iterable[Value] = ()) -> None:
        self._mark, self._count, self.before = mark, Variable.in_lanes(0, F64), Variable.in_lanes(0, F64)
        for total in sums:
            self.show(total)

    def show(self, total: Value) -> None:
        self.before.value = where(total <= self._mark, total, self.before.value)
        self._count.value = where(total <= self._mark, self._count.value + 1, self._count.value)

    @property
    def count(self) -> Value:
        return self._count.value.to(U32)


def by_lot(state: State, weights: ArmValues, luck: Value) -> tuple[Value, Value]:
    """An arm drawn in proportion to its weight, for a uniform `luck`, and the sum of the weights."""
    zero = of(0, F64)
    if weights.few:
        *sums, total = _running_sums(zero, weights.few)
        return _Search(luck * total, sums).count, total

    # First the group, then its quarter, and then the arm.
    *quarters, group_sums = weights.summaries(_SUMMED, 0, lambda values: _running_sums(zero, values)[3::4])
    total, running = total_of(group_sums.row, span(0, weights.groups(_SUMMED))), Variable(zero.spread())
    group = _Search(luck * total)
    for index in span(0, weights.groups(_SUMMED) - 1):
        running.value += group_sums.row(index)
        group.show(running.value)
    mark = luck * total - group.before.value
    quarter = _Search(mark, [sums.gather_rows(group.count) for sums in quarters])
    first = group.count * _SUMMED + quarter.count * 4
    place = _Search(mark, _running_sums(quarter.before.value, weights.following(first, 3)))
    return minimum(first + place.count, state.last_arm()), total
