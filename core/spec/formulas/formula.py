"""Reading a formula. Python's parser builds the tree, and nothing in it is ever run."""

import ast
import math
import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from banditgrid.core.names import nearest
from banditgrid.core.spec.literals import LARGEST, shown

MOST_CHARACTERS = 1_000
MOST_PARTS = 100
MOST_DEPTH = 24

OF_ARM = ("mean", "variance", "n")
_OF_GAME = ("t", "steps", "arms")
VARIABLES = (*OF_ARM, *_OF_GAME)
_PLAIN_DRAWS = ("normal", "uniform", "gumbel")
BEST, BETA = "highest mean", "beta draw"
"""What `best` and `beta()` are read as, since parameters may have those names."""
DRAWS = (*_PLAIN_DRAWS, BETA)
_UNEVEN = ("sin", "cos", "floor")
_FUNCTIONS = {**dict.fromkeys(("sqrt", "log", "exp", "abs", *_UNEVEN), 1), "kl": 2, "min": 2, "max": 2}
"""With their numbers of arguments. The last two take more, too."""
RESERVED = {*VARIABLES, *_FUNCTIONS, *_PLAIN_DRAWS} - {*_UNEVEN, "kl"}
"""What a parameter cannot be named."""

_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_COMPARISONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_FOREIGN = re.compile(r"[^\w\s.,()+\-*/<>=!]", re.ASCII)
_AXIS = re.compile(r"\$([^\W\d]\w*)")
_GLUED = re.compile(r"(?<!\w)\.?\d[\d._]*+(?:[eE][+-]?\d++)?+[a-zA-Z]\w*")
_NANOSECONDS = {"normal": 0.4, "uniform": 0.15, "gumbel": 0.5, "log": 0.2, "exp": 0.15, "**": 0.4, "kl": 0.5, BETA: 2.2}
_NANOSECONDS |= dict.fromkeys(_UNEVEN, 1.5)


class Term(NamedTuple):
    """A number, a name, or a function or operator with its arguments."""

    head: float | str
    arguments: tuple["Term", ...] = ()

    def parts(self) -> Iterator["Term"]:
        yield self
        for argument in self.arguments:
            yield from argument.parts()

    @property
    def size(self) -> int:
        return 1 + sum(argument.size for argument in self.arguments)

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
        if self.head in ("exp", "**", "n", *_OF_GAME, *_COMPARISONS.values()) or (
            self.head in (*_UNEVEN, "kl") and self.arguments
        ):
            return False
        # A count does no harm inside a logarithm, or as the divisor of anything but the estimate.
        bare = 0 if self.head == "log" else 1 if self.head == "/" and not self.arguments[0].uses(["mean"]) else None
        return all(
            argument._moderate() or (place == bare and argument.head in ("n", *_OF_GAME))
            for place, argument in enumerate(self.arguments)
        )


@lru_cache(256)
def parse(text: str, parameters: frozenset[str]) -> Term:
    """A policy's formula. Raises ValueError, with a message for the user."""
    _check_characters(text, text, "an axis comes in through params")
    names = {name: name for name in VARIABLES} | {"best": BEST} | {name: name for name in sorted(parameters)}
    return _Reader(names, _FUNCTIONS | dict.fromkeys(_PLAIN_DRAWS, 0) | {"beta": 2}).read(text, text)


@lru_cache(2**16)
def parse_arithmetic(text: str) -> Term:
    """Text in a number's place. An axis is a name that starts with $. Raises ValueError, like `parse`."""
    if text.startswith("$") and text[1:].isidentifier():
        return Term(text)
    _check_characters(text, _AXIS.sub(lambda axis: " " * len(axis[0]), text), "the name of an axis follows it")
    # To Python's parser, an axis is a name that no user can type, since its own may be a keyword such as `lambda`.
    axes = {f"${axis}": f"Ξ{index}" for index, axis in enumerate(_AXIS.findall(text))}
    names = {name: name for name in _OF_GAME} | {stand_in: axis for axis, stand_in in axes.items()}
    return _Reader(names, _FUNCTIONS).read(text, _AXIS.sub(lambda axis: f" {axes[axis[0]]} ", text))


def _check_characters(text: str, without_axes: str, of_dollars: str) -> None:
    if len(text) > MOST_CHARACTERS:
        raise ValueError(f"the formula's {len(text):,} characters pass the limit of {MOST_CHARACTERS:,}")
    if foreign := _FOREIGN.search(without_axes):
        hint = {"^": "; a power is written **", "$": f"; {of_dollars}"}.get(foreign[0], "")
        raise ValueError(f"a formula cannot hold {shown(foreign[0])}, as at character {foreign.start() + 1}{hint}")
    if glued := _GLUED.search(without_axes):  # of which Python's parser would print a warning
        raise ValueError(f"in the formula, an operator is missing in {shown(glued[0])}")


class _Reader(NamedTuple):
    names: Mapping[str, str]
    """What each stands for."""
    functions: Mapping[str, int]

    def read(self, text: str, source: str) -> Term:
        try:
            tree = ast.parse(" ".join(source.split()), mode="eval").body
        except SyntaxError as error:
            raise ValueError(f"the formula {shown(text)} cannot be read: {error.msg[:100]}") from None
        except (MemoryError, RecursionError):
            raise ValueError(f"the formula's nesting passes the limit of {MOST_DEPTH}") from None
        term = self._term(tree, MOST_DEPTH)
        if term.size > MOST_PARTS:
            raise ValueError(f"the formula's {term.size} parts pass the limit of {MOST_PARTS}")
        return term

    def _term(self, node: ast.expr, depth: int) -> Term:
        if not depth:
            raise ValueError(f"the formula's nesting passes the limit of {MOST_DEPTH}")

        def inner(child: ast.expr) -> Term:
            term = self._term(child, depth - 1)
            if term.size > MOST_CHARACTERS:  # chains of comparisons double their middles
                raise ValueError(f"the formula's parts pass the limit of {MOST_PARTS}")
            return term

        match node:
            case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
                if number > LARGEST:
                    raise ValueError(f"in the formula, {shown(number)} passes the limit of 1e100")
                return Term(float(number))
            case ast.Name(id=name) if name in self.names:
                return Term(self.names[name])
            case ast.Name(id="pi"):
                return Term(math.pi)
            case ast.Name(id=name):
                remedy = nearest(
                    name, [*("best" if one == BEST else one for one in self.names.values()), "pi"], what="names"
                )
                raise ValueError(f"unknown name {shown(name)} in the formula; {remedy}")
            case ast.UnaryOp(op=ast.UAdd()):
                return inner(node.operand)
            case ast.UnaryOp(op=ast.USub()):
                return Term("-", (Term(0.0), inner(node.operand)))
            case ast.BinOp() if type(node.op) in _OPERATORS:
                return Term(_OPERATORS[type(node.op)], (inner(node.left), inner(node.right)))
            case ast.Call(func=ast.Name(id=name), keywords=[]):
                self._check_call(name, len(node.args))
                return Term(BETA if name == "beta" else name, tuple(map(inner, node.args)))
            case ast.Compare(ops=[operator], comparators=[right]) if type(operator) in _COMPARISONS:
                return Term(_COMPARISONS[type(operator)], (inner(node.left), inner(right)))
            case ast.Compare(ops=[first, *rest], comparators=[middle, *others]) if rest:
                return inner(
                    ast.BoolOp(
                        ast.And(), [ast.Compare(node.left, [first], [middle]), ast.Compare(middle, rest, others)]
                    )
                )
            case ast.BoolOp():
                return Term("and" if isinstance(node.op, ast.And) else "or", tuple(map(inner, node.values)))
            case ast.UnaryOp(op=ast.Not()):
                return Term("==", (inner(node.operand), Term(0.0)))
            case ast.IfExp():
                return Term("if", (inner(node.test), inner(node.body), inner(node.orelse)))
        operators, functions = "+ - * / **, comparisons, `a if c else b`", ", ".join(self.functions)
        raise ValueError(f"a formula holds only numbers, names, {operators} and the functions {functions}")

    def _check_call(self, name: str, given: int) -> None:
        if name not in self.functions:
            remedy = nearest(name, self.functions, what="functions")
            raise ValueError(f"unknown function {shown(self.names.get(name, name))} in the formula; {remedy}")
        wanted, open_ended = self.functions[name], name in ("min", "max")
        if given < wanted or (given > wanted and not open_ended):
            count = "two or more arguments" if open_ended else ("no argument", "one argument", "two arguments")[wanted]
            raise ValueError(f"in the formula, {name}() takes {count}, not {given}")
