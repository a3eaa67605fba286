"""The shape of an arm: its family, and which of its parameters are drawn from what. Each shape is compiled once."""

from collections.abc import Callable
from typing import NamedTuple

from banditgrid.core.errors import SpecError
from banditgrid.core.planning.lineup import Lineup
from banditgrid.core.spec.family import Family, Source

MOST_FAMILIES = 32


class Pattern(NamedTuple):
    family: type[Family]
    arguments: tuple["Pattern | None", ...]
    """None for a number that is given."""

    @property
    def size(self) -> int:
        return 1 + sum(argument.size for argument in self.arguments if argument)


def split(template: Family, lay_out: Callable[[Source], int]) -> tuple[Pattern, list[Source]]:
    """A template's pattern, and its given numbers in the order that the pattern reads them."""
    patterns: list[Pattern | None] = []
    numbers: list[Source] = []
    for argument in template.arguments(lay_out):
        pattern, own = split(argument, lay_out) if isinstance(argument, Family) else (None, [argument])
        patterns.append(pattern)
        numbers += own
    return Pattern(type(template), tuple(patterns)), numbers


def patterns_of(lineup: Lineup) -> list[Pattern]:
    patterns = list(dict.fromkeys(split(template, lambda _: 0)[0] for _, template in lineup.templates()))
    if (size := sum(pattern.size for pattern in patterns)) > MOST_FAMILIES:
        raise SpecError.at(
            ("bandit",), f"{size:,} families, nested in different ways, pass the limit of {MOST_FAMILIES}"
        )
    return patterns
