"""The shape of an arm: its family, and where each parameter comes from. Each shape is compiled once."""

from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import NamedTuple

from banditgrid.core.errors import SpecError
from banditgrid.core.planning.lineup import Lineup
from banditgrid.core.spec.arithmetic import BLANK, shape_of, uses_t
from banditgrid.core.spec.domains import Domain, domains
from banditgrid.core.spec.family import Family, Source
from banditgrid.core.spec.formula import Term

MOST_FAMILIES = 32
MOST_TIMED_PARTS = 500


class Pattern(NamedTuple):
    family: type[Family]
    names: tuple[str, ...]
    arguments: tuple["Pattern | Term | None", ...]
    """What each is drawn from, or the shape of its arithmetic in t, or None for a number that is given."""

    @property
    def size(self) -> int:
        return 1 + sum(argument.size for argument in self.arguments if isinstance(argument, Pattern))

    @property
    def numbers(self) -> int:
        return sum(map(_numbers, self.arguments))

    def names_of(self, kind: type) -> list[str]:
        """Of the arguments that are a `Pattern`, or a `Term`."""
        return [name for name, argument in zip(self.names, self.arguments, strict=True) if isinstance(argument, kind)]

    def each(self, first: int) -> Iterator[tuple[str, "Pattern | Term | None", int]]:
        """Each argument with its name, and the column at which its numbers start if the pattern's start at `first`."""
        return zip(self.names, self.arguments, accumulate(map(_numbers, self.arguments), initial=first), strict=False)

    @property
    def timed_parts(self) -> int:
        return sum(argument.size for argument in self.arguments if isinstance(argument, Term))


def _numbers(argument: Pattern | Term | None) -> int:
    if isinstance(argument, Term):
        return 1 + sum(part == BLANK for part in argument.parts())
    return argument.numbers if argument else 1


def split(
    template: Family, lay_out: Callable[[Source], int], fault: Callable[[str, str, Domain], int]
) -> tuple[Pattern, list[Source]]:
    """A template's pattern, and its given numbers in the order that the pattern reads them.

    The numbers of arithmetic in t start with the code of its `fault`, which is given its name, text and domain.
    """
    shapes: list[Pattern | Term | None] = []
    numbers: list[Source] = []
    for name, argument in (arguments := template.arguments(lay_out)).items():
        if isinstance(argument, Family):
            pattern, own = split(argument, lay_out, fault)
            shapes.append(pattern)
            numbers += own
        elif isinstance(argument, str) and uses_t(argument):
            shape, given = shape_of(argument)
            shapes.append(shape)
            numbers += fault(name, argument, domains(type(template))[name]), *given
        else:
            shapes.append(None)
            numbers.append(argument)
    return Pattern(type(template), tuple(arguments), tuple(shapes)), numbers


def patterns_of(lineup: Lineup) -> list[Pattern]:
    patterns = list(dict.fromkeys(split(template, lambda _: 0, lambda *_: 0)[0] for _, template in lineup.templates()))
    if (size := sum(pattern.size for pattern in patterns)) > MOST_FAMILIES:
        what = "families, with parameters that are drawn or depend on t in different ways,"
        raise SpecError.at(("bandit",), f"{size:,} {what} pass the limit of {MOST_FAMILIES}")
    if (size := sum(pattern.timed_parts for pattern in patterns)) > MOST_TIMED_PARTS:
        what = "parts of arithmetic in t, in the different kinds of arm,"
        raise SpecError.at(("bandit",), f"{size:,} {what} pass the limit of {MOST_TIMED_PARTS}")
    return patterns
