"""Worlds that are a user's table."""

import math
from collections.abc import Callable
from typing import Any

from banditgrid.core.kernel.memory.block import fail_where
from banditgrid.core.kernel.memory.columns import Index
from banditgrid.core.kernel.memory.numbers import RECORDS
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.kernel.memory.tape import Tape
from banditgrid.core.kernel.shape import Shape
from banditgrid.core.kernel.world.gaps import Unknown
from banditgrid.core.kernel.world.rows import RowOrder
from banditgrid.core.kernel.world.world import World
from banditgrid.core.lanes.flow import Variable, repeat_while, span
from banditgrid.core.lanes.maths import threshold
from banditgrid.core.lanes.memory import Elsewhere
from banditgrid.core.lanes.random import passes
from banditgrid.core.lanes.values import BOOL, F32, F64, I64, U32, Kind, Operand, Value, of, where
from banditgrid.core.planning.dataset import record_type

_PATIENCE = 64  # times the rows that its steps should take, after which a run gives up on a resampled log


class _Table(World):
    def __init__(self, state: State, tape: Tape, shape: Shape) -> None:
        super().__init__(state, tape, shape)
        assert shape.spec.bandit.data and shape.facts
        self._data, self._facts = shape.spec.bandit.data, shape.facts
        self._order = RowOrder(state, self._data.row_order, self._facts.rows)
        self._record: Any = record_type(len(self._facts.features))

    def start(self) -> None:
        self._order.start()

    def _read(self, field: str, kind: Kind, row: Value, only: Value, index: Operand = 0) -> Value:
        stride = self._state.numbers.whole(self._record.itemsize // kind.size, ("record", kind))
        return Elsewhere("", kind, self._state.numbers.whole(RECORDS, RECORDS) + self._record.fields[field][1]).gather(
            row.to(I64) * stride + index, only
        )

    def _show(self, row: Value, only: Value) -> None:
        """Make a row's features the context."""
        if self._agent.contextual or self._state.variant.watched:
            for index in span(0, self.features.size):
                self.features.rows().set_row_where(index, self._read("features", F32, row, only, index), only)


class Labelled(_Table):
    """The arm of a row's label pays 1, and the others 0."""

    def advance(self, t: Value) -> None:
        row = self._order.next(always := of(True, BOOL).spread())
        label = self._read("arm", U32, row, always)
        self._show(row, always)
        for arm in self._state.each_arm():
            self.means[arm] = (label == of(arm, U32)).to(F64)
        self.gaps.update()

    def pay(self, arm: Index, step: Value) -> Value:
        return self.means[arm]


class Replayed(_Table):
    """Rows are passed over until one has the arm that the agent picks for it (Li, Chu, Langford and Wang, 2011).

    A row's chance of being kept does not depend on the pick, so it is settled first, which spares the agent a choice.
    """

    def __init__(self, state: State, tape: Tape, shape: Shape) -> None:
        super().__init__(state, tape, shape)
        self._row = state.slot("row", U32)
        self.gaps = Unknown(state, self.means.__getitem__, None)

    def start(self) -> None:
        super().start()
        for arm in self._state.each_arm():
            self.means[arm] = math.nan

    def advance(self, t: Value) -> None:
        """The rows go on in `replay`."""

    def replay(self, step: Value, choose: Callable[[Value], Value]) -> Value:
        """The step's arm. `choose` is asked for each row, with the lanes that are still waiting."""
        waiting, logged = Variable.in_lanes(True, BOOL), Variable.in_lanes(0, U32)
        with repeat_while(lambda: waiting.value):
            self._seek(step, waiting)
            logged.value = where(waiting.value, self._read("arm", U32, self._row.value, waiting.value), logged.value)
            self._show(self._row.value, waiting.value)
            waiting.value &= choose(waiting.value) != logged.value
        return logged.value

    def _seek(self, step: Value, waiting: Variable) -> None:
        """Go on to the next row that is kept."""
        facts, read, seeking = self._facts, self._state.numbers.read, Variable(waiting.value)
        if self._data.row_order == "resample":
            most = step * read(_PATIENCE * facts.rows / min(facts.kept))
            cause = (
                "found next to no rows with the arms that it picks; a log must give each arm a chance in each context"
            )
        else:
            most = read(facts.rows)
            cause = "used up the log; ask for fewer `steps`, or use rows again with order: resample. The rows ran out"
        with repeat_while(lambda: seeking.value):
            spent = seeking.value & (self._order.used.value >= most)
            fail_where(self._state, spent, f"a run of the agent {self._agent.name!r} {cause}", step)
            waiting.value &= ~spent
            going = seeking.value & ~spent
            self._row.value = row = where(going, self._order.next(going), self._row.value)
            seeking.value = going & ~self._keeps(row, going)

    def _keeps(self, row: Value, only: Value) -> Value:
        if self._data.propensity is None:
            return only
        propensity = where(only, self._read("propensity", F64, row, only), 1)
        chance = threshold(self._state.numbers.read(self._facts.lowest_propensity) / propensity)
        return passes(self._order.word(only), chance)

    def pay(self, arm: Index, step: Value) -> Value:
        """A log does not tell what another arm would have paid."""
        row, always = self._row.value, of(True, BOOL)
        logged = self._read("arm", U32, row, always) == of(arm, U32)
        return where(logged, self._read("reward", F64, row, always), math.nan)

    def measured(self) -> dict[str, Value]:
        return {"rows_used": self._order.used.value}


def world_of(state: State, tape: Tape, shape: Shape) -> World:
    data = shape.spec.bandit.data
    return (World if data is None else Replayed if data.is_log else Labelled)(state, tape, shape)
