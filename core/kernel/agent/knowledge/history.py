"""The latest steps' numbers, kept until their reward is learnt or leaves the window."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from banditgrid.core.kernel.memory.columns import Index, differs
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.values import BOOL, I64, U32, Kind, Value, of


class History:
    """Rings of `length` steps, a power of two. Without `lasting` there is only the present step."""

    def __init__(self, state: State, length: int, lasting: bool) -> None:
        self._state, self._length, self.lasting = state, length, lasting
        self._rings: dict[str, Callable[[], Array]] = {}
        self._only = of(True, BOOL)

    @contextmanager
    def only(self, lanes: Value) -> Iterator[None]:
        """What is written in here leaves the other lanes as they are."""
        self._only = lanes
        yield
        self._only = of(True, BOOL)

    def room(self, kind: Kind, count: int) -> Callable[[Value], Array]:
        """So many rows for each step."""
        ring = self._state.rows(kind, self._length * count)
        return lambda step: ring().after(self._row(step, None) * self._state.numbers.whole(count, ("room", count)))

    def _row(self, step: Value, arm: Index | None) -> Value:
        row = step & self._state.numbers.whole(self._length - 1, "ring") if self.lasting else of(0, I64)
        return row if arm is None else row * self._state.arms + arm

    def write(self, name: str, step: Value, value: Value, arm: Index | None = None) -> None:
        if arm is not None and differs(arm):
            raise TypeError("a note for an arm is made for every arm, in a loop over each_arm()")
        if name not in self._rings:
            rows = self._length * (1 if arm is None else self._state.most_arms)
            self._rings[name] = self._state.rows(value.kind, rows)
        self._rings[name]().set_row_where(self._row(step, arm), value, self._only)

    def read(self, name: str, step: Value, arm: Index | None = None) -> Value:
        if name not in self._rings:
            raise TypeError(f"choose() has made no note named {name.removeprefix('own ')!r}")
        ring, row = self._rings[name](), self._row(step, arm)
        return ring.gather_rows(row.to(U32)) if differs(row) else ring.row(row)
