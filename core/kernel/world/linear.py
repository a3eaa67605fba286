"""A drawn context, and the parameters that are linear in it."""

from collections.abc import Callable
from typing import cast

from banditgrid.core.kernel.memory.block import lasting_stream, stream_for
from banditgrid.core.kernel.memory.columns import differs
from banditgrid.core.kernel.memory.features import Features
from banditgrid.core.kernel.memory.numbers import TABLES
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.kernel.world.drawing import ParameterDraws
from banditgrid.core.lanes.flow import Variable, span
from banditgrid.core.lanes.maths import exp, fused, maximum, minimum
from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.random import Stream
from banditgrid.core.lanes.values import BOOL, F64, I64, U32, Value, of
from banditgrid.core.planning.patterns import Link
from banditgrid.core.spec.context import Context
from banditgrid.core.spec.domains import Domain
from banditgrid.core.spec.family import Family, LinearParameter, Source, families
from banditgrid.core.spec.literals import SMALLEST


class DrawnContext:
    """Its draws follow the run and the step, so they are the same whichever agent plays."""

    def __init__(self, state: State, features: Features, context: Context) -> None:
        self._state, self._features, self._family = state, features, type(context.feature)
        rows = [feature.arguments(state.numbers.lay_out).values() for feature in context.feature.elements()]
        self._table = state.numbers.lay_out(*(cast(Source, number) for row in rows for number in row))
        self._parameters, self._listed = len(rows[0]), len(rows) > 1

    def start(self) -> None:
        lasting_stream(self._state, "context").words = stream_for("context").words

    def draw(self) -> None:
        lasting, table = lasting_stream(self._state, "context"), self._state.numbers.whole(self._table)
        stream = Stream.of(lasting.words)
        for index in span(0, self._features.size):
            row = table + index * self._parameters if self._listed else table
            source = self._family.distribution(*(TABLES[row + place] for place in range(self._parameters)))
            self._features.rows().set_row(index, self._family.sample(stream, source.mean, *source.terms))
        lasting.words = stream.words


class Weights:
    """Of the arms' linear parameters, each with its intercept first. If any is drawn, each run keeps all its own."""

    def __init__(self, state: State, features: Features) -> None:
        self._state, self._features, self._drawing = state, features, ParameterDraws(state)
        self._drawn: dict[str, Callable[[], Array]] = {}

    def lay_out(self, linear: LinearParameter) -> int:
        """A table of the weights; or else the number of the last family, which serves to the end, and their draws."""
        weights = [linear.intercept, *linear.coefficients()]
        if not Link.of(linear).drawn:
            return self._state.numbers.lay_out(*(one for one in weights if not isinstance(one, Family)))
        constant = families()["constant"].model_construct
        drawn = [one if isinstance(one, Family) else constant(value=one) for one in weights]
        draws = [end for one in drawn for end in self._drawing.lay_out(linear, {"weights": one})]
        return self._state.numbers.lay_out(len(drawn) - 1, *draws)

    def draw(self, name: str, table: Value, arm: Value, stream: Stream, only: Value | None) -> None:
        rows, size, only = self._rows(name), self._features.size + 1, of(True, BOOL) if only is None else only
        for index in span(0, size):
            place = table + 1 + 2 * minimum(index, TABLES[table].to(I64))
            self._drawing.draw(TABLES[place].to(I64), TABLES[place + 1].to(I64), stream)
            weight = self._drawing.drawn(0)
            if differs(row := arm * size + index):
                rows.scatter_rows(row.to(U32), weight, only)
            else:
                rows.set_row_where(row, weight, only)

    def parameter(self, name: str, link: Link, table: Value, arm: Value, domain: Domain) -> Value:
        """Its value in the present context."""
        features, size = self._features.rows(), self._features.size
        drawn = self._rows(name) if link.drawn else None

        def weight(index: int | Value) -> Value:
            return drawn.row(arm * (size + 1) + index) if drawn else TABLES[table + index]

        total = Variable(weight(of(0, I64)).spread())
        for index in range(self._features.most) if self._state.variant.few_features else span(0, size):
            total.value = fused(weight(index + 1), features.row(index), total.value)
        value = 1 / (1 + exp(-total.value)) if link.logistic else total.value
        low, high = max(domain.low + SMALLEST * domain.open, -domain.largest), min(domain.high, domain.largest)
        return minimum(maximum(value, low), high)  # planning has checked its range, but it may round past an end

    def _rows(self, name: str) -> Array:
        if name not in self._drawn:
            self._drawn[name] = self._state.rows(F64, self._state.most_arms * (self._features.most + 1))
        return self._drawn[name]()
