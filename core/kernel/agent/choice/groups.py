"""A number for each arm, and summaries of groups of arms that spare a choice among many most of its reading."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce

from banditgrid.core.kernel.memory.columns import Index, PerArm, Stored, differs
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes.flow import Variable, span, when
from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.values import BOOL, I64, U32, Operand, Value, of, where

_FLAGGED = 16


class _Changes:
    """How often a column was written, and each lane's arm in the latest write."""

    def __init__(self, state: State, column: PerArm) -> None:
        name = state.new_name("watch")
        self.writes = state.slot(f"{name} writes", I64, 2, False)  # so that every arm is read to begin with
        self.arm = state.slot(f"{name} arm", U32)
        column.watches.append(self._hear)

    def _hear(self, arm: Index, value: Operand, only: Value) -> None:
        self.writes.value += 1
        self.arm.value = of(arm, U32)


class ArmValues:
    """`function`, worked out once for each arm. A long one is best left in a loop, without `unroll`."""

    def __init__(self, state: State, function: Callable[[Index], Value], unroll: bool = True) -> None:
        self._state, self._stored = state, None if state.variant.arms and unroll else _store(state, function)
        read = self._stored.__getitem__ if self._stored else function
        self.few = [read(arm) for arm in range(state.variant.arms)]
        """Every arm's value, if their number is compiled in."""

    def __getitem__(self, arm: Index) -> Value:
        if self.few and isinstance(arm, int):
            return self.few[arm]
        if self._stored:
            found = self._stored[arm]
            return where(of(arm, U32) <= self._state.last_arm(), found, 0) if differs(arm) else found
        found = self.few[0]
        for index, value in enumerate(self.few[1:], 1):
            found = where(of(arm, U32) == index, value, found)
        return found

    @property
    def column(self) -> PerArm | None:
        """The one that few arms' values are read from as they are, if there is one."""
        own = [one.column if isinstance(one, Stored) and one.arm is arm else None for arm, one in enumerate(self.few)]
        return own[0] if len(set(own)) == 1 else None

    def any(self, condition: Callable[[Value], Value]) -> Value:
        """Whether `condition`, which must be false for 0, holds for some arm."""

        def among(values: list[Value]) -> Value:
            return reduce(operator.or_, map(condition, values))

        if self.few:
            return among(self.few)
        [flags] = self.summaries(_FLAGGED, 0, lambda values: [among(values).to(U32)])
        found = Variable.in_lanes(0, U32)
        for group in span(0, self.groups(_FLAGGED)):
            found.value |= flags.row(group)
        return found.value != 0

    def groups(self, size: int) -> Value:
        return (self._state.arms + (size - 1)) // size

    def summaries(self, size: int, padding: float, summarise: Callable[[list[Value]], Sequence[Value]]) -> list[Array]:
        """Each result of `summarise`, with a row for each group of `size` arms.

        If the values are ones that the agent stores, and one arm changed, only that arm's group is read again.
        """
        state, column = self._state, self._stored
        assert column is not None
        watch = None if column.written else _Changes(state, column)  # it would miss a write that is already traced
        with when(watch.writes.value > 1 if watch else of(True, BOOL)):
            for arm in span(state.arms, self.groups(size) * size):
                column.locate().set_row(arm, padding)
            for group in span(0, self.groups(size)):
                results = summarise([column[group * size + place] for place in range(size)])
                arrays = [state.rows(result.kind, -(-state.most_arms // size)) for result in results]
                for array, result in zip(arrays, results, strict=True):
                    array().set_row(group, result)
        if watch:
            with when(watch.writes.value == 1):
                group = watch.arm.value // size
                results = summarise(self.following(group * size, size, padding))
                for array, result in zip(arrays, results, strict=True):
                    array().scatter_rows(group, result, of(True, BOOL))
            watch.writes.value = of(0, I64)
        return [array() for array in arrays]

    def following(self, first: Value, count: int, padding: float = 0) -> list[Value]:
        """The values of so many arms from each lane's `first`, and `padding` past the last arm."""
        assert self._stored is not None
        rows, last = self._stored.locate(), self._state.last_arm()
        return [where(first + place <= last, rows.gather_rows(first, place), padding) for place in range(count)]


def _store(state: State, function: Callable[[Index], Value]) -> PerArm:
    """A function that only reads a column needs no copy."""
    for arm in state.each_arm(unroll=False):
        value = function(arm)
        if isinstance(value, Stored) and value.arm is arm:
            column = value.column
        else:
            column = state.scratch(value.kind)
            column[arm] = value
    return column
