"""The shape of an arm: its family, and where each parameter comes from. Each shape is compiled once."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from banditgrid.core.errors import SpecError
from banditgrid.core.planning.lineup import Lineup
from banditgrid.core.spec.family import Family, LinearParameter, Source
from banditgrid.core.spec.formulas.arithmetic import shape_of, uses_t
from banditgrid.core.spec.formulas.formula import Term

MOST_PATTERNS = 32
MOST_TIMED_PARTS = 500


class Link(NamedTuple):
    """The shape of a parameter that is linear in the context."""

    drawn: bool
    logistic: bool

    @classmethod
    def of(cls, linear: LinearParameter) -> "Link":
        return cls(
            isinstance(linear.weights, Family) or isinstance(linear.intercept, Family), linear.link == "logistic"
        )


class Pattern(NamedTuple):
    family: type[Family]
    names: tuple[str, ...]
    origins: tuple[Literal["given", "drawn"] | Term | Link, ...]
    """For arithmetic in t, its shape."""

    @classmethod
    def of(cls, template: Family, arguments: Mapping[str, Source | Family | LinearParameter]) -> "Pattern":
        return cls(type(template), tuple(arguments), tuple(map(_origin, arguments.values())))

    @property
    def drawn(self) -> list[str]:
        return [name for name, origin in zip(self.names, self.origins, strict=True) if origin == "drawn"]

    @property
    def timed(self) -> dict[str, Term]:
        return {name: one for name, one in zip(self.names, self.origins, strict=True) if isinstance(one, Term)}

    @property
    def linear(self) -> dict[str, Link]:
        return {name: one for name, one in zip(self.names, self.origins, strict=True) if isinstance(one, Link)}

    @property
    def varies(self) -> bool:
        """From step to step."""
        return bool(self.timed or self.linear)

    @property
    def timed_parts(self) -> int:
        return sum(shape.size for shape in self.timed.values())


def _origin(argument: Source | Family | LinearParameter) -> Literal["given", "drawn"] | Term | Link:
    if isinstance(argument, LinearParameter):
        return Link.of(argument)
    if isinstance(argument, str) and uses_t(argument):
        return shape_of(argument)[0]
    return "drawn" if isinstance(argument, Family) else "given"


def patterns_of(lineup: Lineup) -> list[Pattern]:
    patterns = list(dict.fromkeys(Pattern.of(one, one.arguments(lambda _: 0)) for _, one in lineup.templates()))
    if len(patterns) > MOST_PATTERNS:
        what = "kinds of arm, which differ in family or in what is drawn or depends on t,"
        raise SpecError.at(("bandit",), f"{len(patterns):,} {what} pass the limit of {MOST_PATTERNS}")
    if (size := sum(pattern.timed_parts for pattern in patterns)) > MOST_TIMED_PARTS:
        what = "parts of arithmetic in t, in the different kinds of arm,"
        raise SpecError.at(("bandit",), f"{size:,} {what} pass the limit of {MOST_TIMED_PARTS}")
    return patterns
