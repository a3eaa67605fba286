"""The arm that leads in a column, followed from write to write. While no game's leader changes, no search is made."""

import math
from collections.abc import Callable

from banditgrid.core.kernel.memory.columns import Index, PerArm
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes.flow import when
from banditgrid.core.lanes.maths import maximum
from banditgrid.core.lanes.values import F32, U32, Operand, Value, of, where


class Leader:
    """Make it before any write to the column is traced. Its numbers have 32 bits, and so are never NaN."""

    def __init__(self, state: State, column: PerArm) -> None:
        name = state.new_name("leader")
        self._arm, self._top = state.slot(name, U32), state.slot(f"{name} top", F32)
        self._rest = state.slot(f"{name} rest", F32, math.inf)
        """No other arm's number is higher."""
        column.watches.append(self._hear)

    def arm(self, search: Callable[[], tuple[Value, Value, Value]]) -> Value:
        """`search` gives the highest arm, its number, and the highest of all other arms' numbers."""
        with when(self._top.value <= self._rest.value):
            self._arm.value, self._top.value, self._rest.value = search()
        return self._arm.value

    def _hear(self, arm: Index, value: Operand, only: Value) -> None:
        own, number = self._arm.value == of(arm, U32), of(value, F32)
        self._top.value = where(only & own, number, self._top.value)
        self._rest.value = maximum(self._rest.value, where(only & ~own, number, -math.inf))
