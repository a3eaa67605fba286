"""The values that a number may take. A field's annotation names its domain, and every cell is held to it."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from banditgrid.core.errors import Location
from banditgrid.core.spec.base import Model, Word
from banditgrid.core.spec.formulas.arithmetic import axes_named
from banditgrid.core.spec.literals import LARGEST, SMALLEST

T = TypeVar("T")

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Amount: TypeAlias = float | Floats
"""One number for all cells, or one for each."""


class Interval(NamedTuple):
    """The values that something can take, in each cell. With `open`, it never quite reaches `low`."""

    low: Amount
    high: Amount
    whole: bool | Bools = False
    open: bool | Bools = False

    @classmethod
    def point(cls, value: Amount) -> "Interval":
        return cls(value, value, np.floor(value) == value)


@dataclass(frozen=True)
class Domain:
    description: str
    low: float = -math.inf
    high: float = math.inf
    open: bool = False
    whole: bool = False
    largest: float = LARGEST
    smallest: float = SMALLEST
    """The sizes, apart from 0, between which we can compute the result."""
    timed: bool = field(default=False, compare=False)
    """The number may depend on t."""

    def holds(self, values: Interval) -> Bools:
        above = (values.low > self.low) | ((values.low == self.low) & (values.open | (not self.open)))
        return np.asarray(above & (values.high <= self.high) & (values.whole | (not self.whole)))

    def computable(self, values: Amount) -> Bools:
        sizes = np.abs(values)
        return np.asarray((sizes <= self.largest) & ((sizes >= self.smallest) | (values == 0)))


REAL = Domain("a number")
NON_NEGATIVE = Domain("at least 0", 0)
POSITIVE = Domain("above 0", 0, open=True)
PROBABILITY = Domain("between 0 and 1", 0, 1, smallest=0)
FRACTION = Domain("above 0 and at most 1", 0, 1, open=True)
COUNT = Domain("a whole number of at least 1", 1, whole=True, largest=1e15)
WHOLE = Domain("a whole number of at least 0", 0, whole=True, largest=1e15)

TIMED = "may depend on t"
"""Beside a domain in an annotation."""


@cache
def domains(model: type[Model]) -> dict[str, Domain]:
    return {
        name: replace(mark, timed=True) if TIMED in info.metadata else mark
        for name, info in model.model_fields.items()
        for mark in info.metadata
        if isinstance(mark, Domain)
    }


class Leaf(NamedTuple):
    location: Location
    number: float | str
    domain: Domain


def leaves(part: object, location: Location = (), domain: Domain | None = None) -> Iterator[Leaf]:
    """Every number in a part of a spec, with its place and its domain."""
    members: Iterable[tuple[str | int, object, Domain | None]] = ()
    if isinstance(part, Model):
        marks = domains(type(part))
        members = ((name, member, marks.get(name)) for name, member in vars(part).items())
    elif isinstance(part, list | dict):
        members = (
            (key, member, domain) for key, member in (part.items() if isinstance(part, dict) else enumerate(part))
        )
    for key, member, own in members:
        if isinstance(member, (int, float, str)):
            if own and type(member) is not Word:
                yield Leaf((*location, key), member, own)
        elif member is not None:
            inlined = isinstance(part, Model) and key == part.inlined
            yield from leaves(member, location if inlined else (*location, key), own)


def with_leaves(part: T, change: Callable[[float | str], float | str], domain: Domain | None = None) -> T:
    """A copy in which each of its `leaves` is changed."""
    changed: Any = part
    if isinstance(part, Model):
        marks = domains(type(part))
        members = {name: with_leaves(member, change, marks.get(name)) for name, member in vars(part).items()}
        changed = part.model_copy(update=members)
    elif isinstance(part, list):
        changed = [with_leaves(member, change, domain) for member in part]
    elif isinstance(part, dict):
        changed = {key: with_leaves(member, change, domain) for key, member in part.items()}
    elif domain and isinstance(part, int | float | str) and type(part) is not Word:
        changed = change(part)
    return cast(T, changed)


def any_axis(numbers: Iterable[float | str]) -> bool:
    return str in map(type, numbers)


def axes_in(*parts: object) -> set[str]:
    return {axis for leaf in leaves(list(parts)) if isinstance(leaf.number, str) for axis in axes_named(leaf.number)}
