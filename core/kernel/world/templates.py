"""The lineup as tables, from which a kernel makes its arms."""

from collections.abc import Iterator
from itertools import count

from banditgrid.core.errors import Location, json_pointer
from banditgrid.core.kernel.memory.block import fail_with
from banditgrid.core.kernel.memory.numbers import TABLES
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.kernel.timed import out_of_range, worked_out
from banditgrid.core.kernel.world.drawing import ParameterDraws
from banditgrid.core.kernel.world.linear import Weights
from banditgrid.core.lanes.flow import span, when
from banditgrid.core.lanes.random import Stream
from banditgrid.core.lanes.values import I64, Value
from banditgrid.core.planning.lineup import Lineup
from banditgrid.core.planning.patterns import Pattern
from banditgrid.core.spec.domains import domains
from banditgrid.core.spec.family import Family, LinearParameter, Source
from banditgrid.core.spec.formulas.arithmetic import BLANK, shape_of, uses_t
from banditgrid.core.spec.formulas.formula import Term

_NEVER = 2**62


class Templates:
    """A template's row is its pattern, the start and the end of its draws, and the numbers of its other parameters.

    An entry's row is its templates' rows and its count; an epoch's, its step and its entries.
    """

    def __init__(self, state: State, lineup: Lineup, patterns: list[Pattern], weights: Weights) -> None:
        self._weights = weights
        self._state, self._patterns, self._drawing = state, patterns, ParameterDraws(state)
        lay_out = state.numbers.lay_out
        rows = [self._row(*template) for template in lineup.templates()]
        self._stride = max(map(len, rows))
        starts = iter([lay_out(*row, *[0] * (self._stride - len(row))) for row in rows])

        epochs: list[Source] = []
        for epoch in lineup.epochs:
            entries: list[Source] = []
            for entry in epoch.entries:
                own = [next(starts) for _ in range(entry.size)]
                entries += own[0], entry.size, entry.count
            epochs += epoch.at, lay_out(*entries), len(epoch.entries)
        self._epochs = lay_out(*epochs, _NEVER)
        # What all arms have in common is kept once, and need not be picked out at each pull.
        columns = enumerate(zip(*rows, strict=True)) if len(patterns) == 1 else ()
        self._common = {place for place, column in columns if len(set(column)) == 1}

    def _row(self, location: Location, template: Family) -> list[Source]:
        """The numbers of arithmetic in t start with the code of its fault."""
        arguments = template.arguments(self._state.numbers.lay_out)
        row: list[Source] = [self._patterns.index(Pattern.of(template, arguments))]
        row += self._drawing.lay_out(template, arguments)
        for name, argument in arguments.items():
            if isinstance(argument, str) and uses_t(argument):
                place, domain = json_pointer((*location, name)), domains(type(template))[name]
                row += self._state.fault(out_of_range(place, argument, domain)), *shape_of(argument)[1]
            elif isinstance(argument, LinearParameter):
                row.append(self._weights.lay_out(argument))
            elif not isinstance(argument, Family):
                row.append(argument)
        return row

    @property
    def any_drawn(self) -> bool:
        return self._drawing.any or any(link.drawn for one in self._patterns for link in one.linear.values())

    def _epoch(self, number: Value, column: int) -> Value:
        return TABLES[self._state.numbers.whole(self._epochs, "epochs") + 3 * number + column].to(I64)

    def first_step(self, epoch: Value) -> Value:
        return self._epoch(epoch, 0)

    def each_of(self, epoch: Value) -> Iterator[Value]:
        """Loop over an epoch's arms, giving each one's template."""
        for number in span(0, self._epoch(epoch, 2)):
            first, size, repeats = (TABLES[self._epoch(epoch, 1) + 3 * number + column].to(I64) for column in range(3))
            for _ in span(0, repeats):
                for index in span(0, size):
                    yield first + index * self._stride

    def branches(self, template: Value) -> Iterator[Pattern]:
        """Branch on a template's pattern."""
        for code, pattern in enumerate(self._patterns):
            with when(TABLES[template] == code):
                yield pattern

    def draw(self, template: Value, stream: Stream) -> None:
        if self._drawing.any:
            self._drawing.draw(TABLES[template + 1].to(I64), TABLES[template + 2].to(I64), stream)

    def drawn(self, pattern: Pattern) -> dict[str, Value]:
        """The parameters that `draw` has drawn."""
        return {name: self._drawing.drawn(pattern.names.index(name)) for name in pattern.drawn}

    def given(self, template: Value, pattern: Pattern) -> dict[str, Value]:
        """The parameters that are plain numbers."""
        return {
            name: TABLES[template + column] if column in self._common else TABLES[template + column].spread()
            for name, column in _columns(pattern)
            if name not in pattern.timed and name not in pattern.linear
        }

    def timed(self, template: Value, pattern: Pattern, t: Value) -> dict[str, Value]:
        """The parameters that depend on t."""
        found = {}
        for name, column in _columns(pattern):
            if shape := pattern.timed.get(name):
                numbers = (TABLES[template + place] for place in count(column + 1))
                found[name], outside = worked_out(shape, numbers, t, domains(pattern.family)[name])
                fail_with(outside, TABLES[template + column], t)
        return found

    def draw_weights(self, template: Value, pattern: Pattern, arm: Value, stream: Stream, only: Value | None) -> None:
        for name, column in _columns(pattern):
            if (link := pattern.linear.get(name)) and link.drawn:
                self._weights.draw(name, TABLES[template + column].to(I64), arm, stream, only)

    def linear(self, template: Value, pattern: Pattern, arm: Value) -> dict[str, Value]:
        """The parameters that depend on the context."""
        found = {}
        for name, column in _columns(pattern):
            if link := pattern.linear.get(name):
                table, domain = TABLES[template + column].to(I64), domains(pattern.family)[name]
                found[name] = self._weights.parameter(name, link, table, arm, domain)
        return found


def _columns(pattern: Pattern) -> Iterator[tuple[str, int]]:
    """Where the numbers of each parameter that is not drawn start in a row."""
    column = 3
    for name, origin in zip(pattern.names, pattern.origins, strict=True):
        if origin != "drawn":
            yield name, column
            column += 1 + (sum(part == BLANK for part in origin.parts()) if isinstance(origin, Term) else 0)
