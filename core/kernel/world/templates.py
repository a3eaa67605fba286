"""The lineup as tables, from which a kernel makes its arms."""

from collections.abc import Iterator
from functools import partial
from itertools import count

from banditgrid.core.errors import Location, Problem
from banditgrid.core.kernel.memory.block import fail_where, fail_with
from banditgrid.core.kernel.memory.numbers import TABLES
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.kernel.timed import out_of_range, worked_out
from banditgrid.core.lanes.flow import span, when
from banditgrid.core.lanes.maths import maximum
from banditgrid.core.lanes.random import Stream
from banditgrid.core.lanes.values import F64, I64, Value
from banditgrid.core.planning.lineup import Lineup
from banditgrid.core.planning.patterns import Pattern, split
from banditgrid.core.spec.domains import Domain, domains
from banditgrid.core.spec.family import Source
from banditgrid.core.spec.formula import Term
from banditgrid.core.spec.literals import SMALLEST, shown

_NEVER = 2**62


class Templates:
    """A template's row is its pattern and numbers; an entry's, its rows and count; an epoch's, its step and entries."""

    def __init__(self, state: State, lineup: Lineup, patterns: list[Pattern]) -> None:
        self._state, self._patterns = state, patterns
        lay_out = state.numbers.lay_out
        rows: list[list[Source]] = []
        for location, template in lineup.templates():
            pattern, numbers = split(template, lay_out, partial(self._fault, location))
            rows.append([patterns.index(pattern), *numbers])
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

    def _fault(self, location: Location, name: str, text: str, domain: Domain) -> int:
        return self._state.fault(out_of_range(Problem.at((*location, name), "").pointer, text, domain))

    @property
    def any_drawn(self) -> bool:
        return any(pattern.size > 1 for pattern in self._patterns)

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

    def drawn(self, template: Value, pattern: Pattern, stream: Stream, first: int = 1) -> dict[str, Value]:
        """Draw the parameters that are drawn."""
        found = {}
        for name, argument, column in pattern.each(first):
            if isinstance(argument, Pattern):
                own = self.given(template, argument, column) | self.drawn(template, argument, stream, column)
                source = argument.family.distribution(*map(own.__getitem__, argument.names))
                value = argument.family.sample(stream, source.mean, *source.terms).to(F64).spread()
                domain = domains(pattern.family)[name]
                cause = f"a value drawn for the parameter {name!r} passed the limit of {shown(domain.largest)}"
                fail_where(self._state, stream.needed & ~(abs(value) <= domain.largest), cause)
                found[name] = maximum(value, SMALLEST) if domain.open else value
        return found

    def given(self, template: Value, pattern: Pattern, first: int = 1) -> dict[str, Value]:
        """The parameters that are plain numbers."""
        return {
            name: TABLES[template + column] if column in self._common else TABLES[template + column].spread()
            for name, argument, column in pattern.each(first)
            if argument is None
        }

    def timed(self, template: Value, pattern: Pattern, t: Value) -> dict[str, Value]:
        """The parameters that depend on t."""
        found = {}
        for name, argument, column in pattern.each(1):
            if isinstance(argument, Term):
                numbers = (TABLES[template + place] for place in count(column + 1))
                value, outside = worked_out(argument, numbers, t, domains(pattern.family)[name])
                fail_with(outside, TABLES[template + column], t)
                found[name] = value
        return found
