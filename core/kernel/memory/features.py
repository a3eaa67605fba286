"""The present step's context, which the world writes and an agent reads."""

from collections.abc import Callable
from functools import cached_property

from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.values import F64, Value
from banditgrid.core.spec.family import Source


class Features:
    def __init__(self, state: State, size: Source, most: int) -> None:
        self._state, self._size, self.most = state, size, most

    @cached_property
    def rows(self) -> Callable[[], Array]:
        return self._state.rows(F64, self.most)

    @property
    def size(self) -> Value:
        return self._state.numbers.whole(self._size, "features")
