"""How a loop reports outcomes. It names them, and `Layout` decides where they go and whether they are wanted."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Literal

from banditgrid.core.kernel.memory.block import add_to_total
from banditgrid.core.kernel.memory.columns import Index, Slot
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.kernel.shape import Shape
from banditgrid.core.kernel.sums import block_sums
from banditgrid.core.lanes.flow import Variable, argument, when
from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.values import BOOL, F64, I64, U32, Operand, Value, where
from banditgrid.core.results.outcomes import ARM, RUN, STEP, Scope

_TURNS, _MOMENTS = Array("points", I64), Array("moments", F64)
POINTS = "recorded points"
"""A number that the driver's lookup gives: the most that a cell records."""
ROOM = "room for points"
"""Names the number of points that `moments` has room for. A driver that hands it a window of them may lower that."""


class Recorder:
    due: Value
    """Whether the present turn is recorded."""
    resting: Slot | None = None
    """Is 1 in a strip that has called `rest`."""

    def __init__(self, state: State, shape: Shape) -> None:
        self._state, self._numbers, self._shape = state, state.numbers, shape
        self._layout = layout = shape.layout(points=1)  # for what it has; where things lie is looked up
        self._next = state.slot("point", I64, in_lanes=False)
        self._masks = {one.source: one.among for one in layout.outcomes if one.among}

    def begin(self) -> None:
        """Before the loop over turns. Each turn would otherwise wait for two loads."""
        self._coming = Variable(self._next.value), Variable(_TURNS[self._next.value])

    @contextmanager
    def turn(self, turn: Value) -> Iterator[None]:
        """Around the loops over strips of each step or look."""
        (point, its_turn), curves = self._coming, len(self._layout.curves)
        self._point, self._points = point.value, self._numbers.whole(POINTS, ROOM)
        self.due = (turn == its_turn.value) & (argument("recording") != 0)
        self._sums = block_sums(curves, self._point)
        yield
        with when(self.due):
            for place, moments in self._sums.moments():
                for order, moment in enumerate(moments):
                    _MOMENTS[(order * self._points + self._point) * curves + place] = moment
            self._next.value = point.value = self._point + 1
            its_turn.value = _TURNS[self._point + 1]

    def rest(self, over: Value) -> None:
        """Once `over` holds for a strip, it needs no more random numbers, and no turns but the recorded ones."""
        self.resting = self._state.slot("resting", U32, in_lanes=False)
        self.resting.value = over.to(U32)

    def step(self, values: Mapping[str, Value]) -> None:
        """All outcomes of a recorded turn. Call it in one place, for each strip and only when that is `due`."""
        self._sums.add([values[outcome.source] for outcome in self._layout.curves])
        self._put(STEP, values, self._point)
        with when(_TURNS[self._point + 1] == 0, likely=False):
            self.run(values)

    def step_arm(self, arm: Index, values: Mapping[str, Value]) -> None:
        """An arm's outcomes of a recorded turn."""
        self._put((*STEP, *ARM), values, self._point * self._numbers.whole(self._shape.most_arms) + arm)

    def run(self, values: Mapping[str, Value]) -> None:
        self._put(RUN, values, 0)

    def arm(self, arm: Index, values: Mapping[str, Value]) -> None:
        self._put(ARM, values, arm)

    def _put(self, scope: Scope, values: Mapping[str, Value], index: Operand) -> None:
        """An outcome's mask must be among the same `values`."""
        for name, value in values.items():
            if mask := self._masks.get(name):
                value = value & values[mask] if value.kind == BOOL else where(values[mask], value, 0)
            if (name, scope) in self._layout.values:
                offset = (self._start("values", name, scope) + index) * argument("values_stride")
                Array("values", F64, offset).set_row(0, value)
            if (name, scope) in self._layout.totals:
                add_to_total(self._start("totals", name, scope) + index, value)

    def _start(self, area: Literal["values", "totals"], name: str, scope: Scope) -> Value:
        layout = self._shape.layout
        return self._numbers.whole(lambda lookup: getattr(layout(int(lookup(POINTS))), area)[name, scope].start)
