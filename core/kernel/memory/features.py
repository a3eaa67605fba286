"""The present step's context, which the world writes and an agent reads."""

from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes.values import F64, Value
from banditgrid.core.spec.family import Source


class Features:
    def __init__(self, state: State, size: Source, most: int) -> None:
        self._state, self._size, self.most = state, size, most
        self.rows = state.rows(F64, most)

    @property
    def size(self) -> Value:
        return self._state.numbers.whole(self._size, "features")
