"""Parameters that are drawn. A kernel goes through a list of draws, so a family's code is written once at any depth."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

from banditgrid.core.kernel.memory.block import fail_with
from banditgrid.core.kernel.memory.numbers import TABLES
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes.flow import Variable, repeat_while, when
from banditgrid.core.lanes.maths import maximum
from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.random import Stream
from banditgrid.core.lanes.values import F64, I64, Value, where
from banditgrid.core.spec.base import Model
from banditgrid.core.spec.domains import domains
from banditgrid.core.spec.family import Family, LinearParameter, Source
from banditgrid.core.spec.literals import SMALLEST, shown

_FAMILY, _PLACE, _LEAST, _LARGEST, _FAULT, _ARGUMENTS = range(6)
"""The columns of a draw's row. Each argument then has two: whether it is drawn, and else its number."""


class ParameterDraws:
    """A draw leaves its value on a stack, at a place from which its own drawn arguments lie in their order."""

    def __init__(self, state: State) -> None:
        self._state, self._height = state, 0
        self._families: dict[type[Family], int] = {}
        """With their numbers of arguments."""

    def lay_out(self, owner: Model, arguments: Mapping[str, Source | Family | LinearParameter]) -> tuple[int, int]:
        """Where the draws of its `arguments` start in the tables, and where they end."""
        numbers = [number for row in self._rows(owner, arguments, 0) for number in row]
        start = self._state.numbers.lay_out(*numbers) if numbers else 0
        return start, start + len(numbers)

    def _rows(
        self, owner: Model, arguments: Mapping[str, Source | Family | LinearParameter], first: int
    ) -> Iterator[list[Source]]:
        for place, (name, source) in enumerate(arguments.items(), first):
            if isinstance(source, Family):
                own, domain = source.arguments(self._state.numbers.lay_out), domains(type(owner))[name]
                yield from self._rows(source, own, place)
                self._families[type(source)], self._height = len(own), max(self._height, place + len(own))
                cause = f"a value drawn for the parameter {name!r} passed the limit of {shown(domain.largest)}"
                bounds = SMALLEST if domain.open else -math.inf, domain.largest, self._state.fault(cause)
                row: list[Source] = [list(self._families).index(type(source)), place, *bounds]
                for argument in own.values():
                    row += (1, 0) if isinstance(argument, Family | LinearParameter) else (0, argument)
                yield row

    @property
    def any(self) -> bool:
        return bool(self._families)

    def draw(self, start: Value, stop: Value, stream: Stream) -> None:
        row, stack = Variable(start), self._stack()
        with repeat_while(lambda: row.value < stop):
            at, value = row.value, Variable.in_lanes(0, F64)
            place = TABLES[at + _PLACE].to(I64)
            for code, (family, count) in enumerate(self._families.items()):
                with when(TABLES[at + _FAMILY] == code):
                    pairs = ((index, at + (_ARGUMENTS + 2 * index)) for index in range(count))
                    source = family.distribution(
                        *(where(TABLES[pair] == 1, stack.row(place + index), TABLES[pair + 1]) for index, pair in pairs)
                    )
                    value.value = family.sample(stream, source.mean, *source.terms)
                    row.value = at + (_ARGUMENTS + 2 * count)
            fail_with(stream.needed & ~(abs(value.value) <= TABLES[at + _LARGEST]), TABLES[at + _FAULT])
            stack.set_row(place, maximum(value.value, TABLES[at + _LEAST]))

    def drawn(self, place: int) -> Value:
        """The arm's argument at this place, after `draw`."""
        return self._stack().row(place)

    @cached_property
    def _stack(self) -> Callable[[], Array]:
        return self._state.rows(F64, self._height)
