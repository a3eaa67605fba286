"""Text in a number's place, such as "$base * (1 + $lift)": what it names, and its value."""

from collections.abc import Callable
from functools import lru_cache

from banditgrid.core.spec.formulas.formula import Term, parse_arithmetic
from banditgrid.core.spec.formulas.functions import Functions, X

BLANK = Term("")


@lru_cache(2**16)
def names_in(number: float | str) -> frozenset[str]:
    """Its axes, each after a $, and those of `t`, `steps` and `arms` that it uses."""
    parts = parse_arithmetic(number).parts() if isinstance(number, str) else ()
    return frozenset(head for head, arguments in parts if isinstance(head, str) and not arguments)


def axes_named(number: float | str) -> list[str]:
    return sorted(name[1:] for name in names_in(number) if name.startswith("$"))


def is_axis(number: float | str) -> bool:
    return isinstance(number, str) and number.startswith("$") and number[1:].isidentifier()


def uses_t(number: float | str) -> bool:
    return isinstance(number, str) and "t" in names_in(number)


def evaluated(term: Term, value_of: Callable[[float | str], X], functions: Functions[X]) -> X:
    """`value_of` is asked for each number and name in turn. Whatever is worked out from them is rounded."""

    def unrounded(part: Term) -> X:
        if not part.arguments:
            return value_of(part.head)
        return functions.for_decimals[str(part.head)](*map(unrounded, part.arguments))

    return functions.rounded(unrounded(term)) if term.arguments else unrounded(term)


def shape_of(text: str) -> tuple[Term, list[float | str]]:
    """The arithmetic with all but `t` left blank, and what fills the blanks, in the order that they are asked for."""
    given: list[float | str] = []

    def blanked(part: Term) -> Term:
        if part.arguments or part.head == "t":
            return Term(part.head, tuple(map(blanked, part.arguments)))
        given.append(part.head)
        return BLANK

    return blanked(parse_arithmetic(text)), given
