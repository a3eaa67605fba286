"""The lineup as tables, from which a kernel makes its arms."""

from collections.abc import Iterator

from banditgrid.core.kernel.memory.block import fail_where
from banditgrid.core.kernel.memory.numbers import TABLES
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes.flow import span, when
from banditgrid.core.lanes.maths import maximum
from banditgrid.core.lanes.random import Stream
from banditgrid.core.lanes.values import F64, I64, Value
from banditgrid.core.planning.lineup import Lineup
from banditgrid.core.planning.patterns import Pattern, split
from banditgrid.core.spec.base import SMALLEST, shown
from banditgrid.core.spec.domains import domains
from banditgrid.core.spec.family import Distribution, Family, Source

_NEVER = 2**62


class Templates:
    """A template's row is its pattern and numbers; an entry's, its rows and count; an epoch's, its step and entries."""

    def __init__(self, state: State, lineup: Lineup, patterns: list[Pattern]) -> None:
        self._state, self._patterns = state, patterns
        lay_out = state.numbers.lay_out
        parts = [split(template, lay_out) for _, template in lineup.templates()]
        self._stride = 1 + max(len(numbers) for _, numbers in parts)
        rows = [[patterns.index(pattern), *numbers] for pattern, numbers in parts]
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

    @property
    def drawn(self) -> bool:
        return any(pattern.size > 1 for pattern in self._patterns)

    def _epoch(self, number: Value, column: int) -> Value:
        return TABLES[self._state.numbers.whole(self._epochs, "epochs") + 3 * number + column].to(I64)

    def first_step(self, epoch: Value) -> Value:
        return self._epoch(epoch, 0)

    def each_of(self, epoch: Value) -> Iterator[Value]:
        """Loop over an epoch's arms, giving each one's template."""
        for number in span(0, self._epoch(epoch, 2)):
            first, size, count = (TABLES[self._epoch(epoch, 1) + 3 * number + column].to(I64) for column in range(3))
            for _ in span(0, count):
                for index in span(0, size):
                    yield first + index * self._stride

    def make(self, template: Value, stream: Stream) -> Iterator[tuple[type[Family], Distribution]]:
        """Branch on a template's pattern, giving the arm that it makes in each branch."""
        for code, pattern in enumerate(self._patterns):
            with when(TABLES[template] == code):
                numbers = (self._number(template, column) for column in range(1, self._stride))
                yield pattern.family, self._distribution(pattern, numbers, stream)

    def _number(self, template: Value, column: int) -> Value:
        return TABLES[template + column] if column in self._common else TABLES[template + column].spread()

    def _distribution(self, pattern: Pattern, numbers: Iterator[Value], stream: Stream) -> Distribution:
        parameters = []
        ranges = [(name, domain) for name, domain in domains(pattern.family).items() if name != "count"]
        for place, argument in enumerate(pattern.arguments):
            if argument is None:
                parameters.append(next(numbers))
                continue
            (name, domain), source = ranges[place], self._distribution(argument, numbers, stream)
            value = argument.family.sample(stream, source.mean, *source.terms).to(F64).spread()
            cause = f"a value drawn for the parameter {name!r} passed the limit of {shown(domain.largest)}"
            fail_where(self._state, stream.needed & ~(abs(value) <= domain.largest), cause)
            parameters.append(maximum(value, SMALLEST) if domain.open else value)
        return pattern.family.distribution(*parameters)
