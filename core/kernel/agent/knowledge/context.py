"""Contexts as an agent sees them: in its own precision, with any intercept, and kept until their rewards arrive."""

import math
from dataclasses import dataclass

from banditgrid.core.kernel.agent.knowledge.history import History
from banditgrid.core.kernel.agent.operands import as_value
from banditgrid.core.kernel.memory.features import Features
from banditgrid.core.lanes.flow import span
from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.values import I64, U32, Kind, Operand, Value, where


@dataclass(frozen=True, eq=False)
class AgentContext:
    rows: Array
    size: Value
    step: Value

    def __getitem__(self, index: Operand) -> Value:
        """A feature, or NaN if there is none of that number."""
        number = as_value(index).to(I64)
        row = where(exists := (number >= 0) & (number < self.size), number, 0)
        return where(exists, self.rows.gather_rows(row.to(U32)) if row.lanes else self.rows.row(row), math.nan)

    def __iter__(self) -> None:
        raise TypeError("a context's size is only known while the kernel runs: loop over span(0, context.size)")


class Contexts:
    def __init__(self, features: Features, history: History, kind: Kind, intercept: bool) -> None:
        self._features, self._intercept, self.most = features, intercept, features.most + intercept
        self._rows = history.room(kind, self.most)

    @property
    def size(self) -> Value:
        return self._features.size + int(self._intercept)

    def see(self, step: Value) -> None:
        rows, given = self._rows(step), self._features.rows()
        for index in span(0, self._features.size):
            rows.set_row(index, given.row(index))
        if self._intercept:
            rows.set_row(self._features.size, 1)

    def at(self, step: Value) -> AgentContext:
        return AgentContext(self._rows(step), self.size, step)
