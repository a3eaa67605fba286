"""Reading a formula. Python's parser builds the tree, and nothing in it is ever run."""

import ast
import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from banditgrid.core.names import nearest
from banditgrid.core.spec.base import LARGEST, shown

MOST_CHARACTERS = 1_000
MOST_PARTS = 100
MOST_DEPTH = 24

OF_ARM = ("mean", "variance", "n")
VARIABLES = (*OF_ARM, "t", "steps", "arms")
DRAWS = ("normal", "uniform", "gumbel")
_ARGUMENTS = {"sqrt": 1, "log": 1, "exp": 1, "abs": 1, "min": 2, "max": 2, **dict.fromkeys(DRAWS, 0)}
RESERVED = {*VARIABLES, *_ARGUMENTS}

_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_FOREIGN = re.compile(r"[^\w\s.,()+\-*/]", re.ASCII)
_GLUED = re.compile(r"(?<!\w)\.?\d[\d._]*+(?:[eE][+-]?\d++)?+[a-zA-Z]\w*")
_NANOSECONDS = {"normal": 0.4, "uniform": 0.15, "gumbel": 0.5, "log": 0.2, "exp": 0.15, "**": 0.4}


class Term(NamedTuple):
    """A number, a name, or a function or operator with its arguments."""

    head: float | str
    arguments: tuple["Term", ...] = ()

    def parts(self) -> Iterator["Term"]:
        yield self
        for argument in self.arguments:
            yield from argument.parts()

    def uses(self, names: Collection[str]) -> bool:
        return any(part.head in names for part in self.parts())

    @property
    def nanoseconds(self) -> float:
        return sum(_NANOSECONDS.get(str(part.head), 0.01) for part in self.parts() if part.uses((*OF_ARM, *DRAWS)))

    @property
    def tame(self) -> bool:
        """Its numbers aside, no part can grow so large or so small that 32 bits would lose the others."""
        return sum(part.head in ("*", "/") for part in self.parts()) <= 5 and self._moderate()

    def _moderate(self) -> bool:
        if self.head in ("exp", "**", "n", "t", "steps", "arms"):
            return False
        # A count does no harm inside a logarithm, or as the divisor of anything but the estimate.
        bare = 0 if self.head == "log" else 1 if self.head == "/" and not self.arguments[0].uses(["mean"]) else None
        return all(
            argument._moderate() or (place == bare and argument.head in ("n", "t", "steps", "arms"))
            for place, argument in enumerate(self.arguments)
        )


@lru_cache(256)
def parse(text: str, parameters: frozenset[str]) -> Term:
    """Raises ValueError, with a message for the user."""
    if len(text) > MOST_CHARACTERS:
        raise ValueError(f"the formula's {len(text):,} characters pass the limit of {MOST_CHARACTERS:,}")
    if foreign := _FOREIGN.search(text):
        hint = {"^": "; a power is written **", "$": "; an axis comes in through params"}.get(foreign[0], "")
        raise ValueError(f"a formula cannot hold {shown(foreign[0])}, as at character {foreign.start() + 1}{hint}")
    if glued := _GLUED.search(text):  # of which Python's parser would print a warning
        raise ValueError(f"in the formula, an operator is missing in {shown(glued[0])}")
    try:
        tree = ast.parse(" ".join(text.split()), mode="eval").body
    except SyntaxError as error:
        raise ValueError(f"the formula {shown(text)} cannot be read: {error.msg[:100]}") from None
    except (MemoryError, RecursionError):
        raise ValueError(f"the formula's nesting passes the limit of {MOST_DEPTH}") from None
    term = _term(tree, parameters, MOST_DEPTH)
    if (size := sum(1 for _ in term.parts())) > MOST_PARTS:
        raise ValueError(f"the formula's {size} parts pass the limit of {MOST_PARTS}")
    return term


def _term(node: ast.expr, parameters: frozenset[str], depth: int) -> Term:
    if not depth:
        raise ValueError(f"the formula's nesting passes the limit of {MOST_DEPTH}")

    def inner(child: ast.expr) -> Term:
        return _term(child, parameters, depth - 1)

    match node:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
            if number > LARGEST:
                raise ValueError(f"in the formula, {shown(number)} passes the limit of 1e100")
            return Term(float(number))
        case ast.Name(id=name):
            if name not in (known := [*VARIABLES, *sorted(parameters)]):
                raise ValueError(f"unknown name {shown(name)} in the formula; {nearest(name, known, what='names')}")
            return Term(name)
        case ast.UnaryOp(op=ast.UAdd()):
            return inner(node.operand)
        case ast.UnaryOp(op=ast.USub()):
            return Term("-", (Term(0.0), inner(node.operand)))
        case ast.BinOp() if type(node.op) in _OPERATORS:
            return Term(_OPERATORS[type(node.op)], (inner(node.left), inner(node.right)))
        case ast.Call(func=ast.Name(id=name), keywords=[]):
            if name not in _ARGUMENTS:
                remedy = nearest(name, _ARGUMENTS, what="functions")
                raise ValueError(f"unknown function {shown(name)} in the formula; {remedy}")
            wanted, given = _ARGUMENTS[name], len(node.args)
            if given != wanted and not given > wanted == 2:
                count = ("no argument", "one argument", "two or more arguments")[wanted]
                raise ValueError(f"in the formula, {name}() takes {count}, not {given}")
            return Term(name, tuple(map(inner, node.args)))
    raise ValueError(f"a formula holds only numbers, names, + - * / ** and the functions {', '.join(_ARGUMENTS)}")
