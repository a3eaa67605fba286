"""Axes, and the conditions of `where`."""

import math
import re
from collections.abc import Mapping
from decimal import Context
from fractions import Fraction
from itertools import accumulate, repeat
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from banditgrid.core.comparisons import SYMBOLS, split_comparison
from banditgrid.core.spec.base import Checked, Constant, Count, Model, check_literal, or_list, refuse, schema_of, shown
from banditgrid.core.spec.domains import Floats

_DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def typed(number: float) -> Fraction:
    """The decimal that was typed: the shortest one that gives this float."""
    return Fraction(str(number))


def log_spaced(low: float, high: float, count: int) -> list[float]:
    """Rounded to 12 digits, and in decimal arithmetic, which is the same on every machine."""
    fine, coarse = Context(prec=34), Context(prec=12)
    first, last = fine.create_decimal(str(low)), fine.create_decimal(str(high))
    factor = fine.power(fine.divide(last, first), fine.divide(1, max(1, count - 1)))
    return [float(coarse.plus(value)) for value in accumulate(repeat(factor, count - 1), fine.multiply, initial=first)]


class Range(Model):
    """Values from `min` to `max`, both included: a `step` apart, or `count` of them."""

    min: Constant
    max: Constant
    step: Constant | None = None
    count: Count | None = None
    scale: Literal["linear", "log"] = Field(default="linear", description="With `log`, they have a constant ratio.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.step is None) == (self.count is None):
            refuse("a range takes either 'step' or 'count'")
        if self.min > self.max:
            refuse(f"{shown(self.max)} is below min, {shown(self.min)}", "max")
        if self.scale == "log" and self.step is not None:
            refuse("a log scale takes 'count', not 'step'", "step")
        if self.scale == "log" and self.min <= 0:
            refuse(f"{shown(self.min)} is not above 0, as a log scale needs", "min")
        if self.step is not None and self.step <= 0:
            refuse(f"{shown(self.step)} is not above 0", "step")
        if self.step is not None and (typed(self.max) - typed(self.min)) % typed(self.step):
            refuse(f"steps of {shown(self.step)} from {shown(self.min)} miss max, {shown(self.max)}", "step")
        if self.count is not None and (self.count == 1) != (self.min == self.max):
            refuse(
                f"{shown(self.count)} distinct values cannot run from {shown(self.min)} to {shown(self.max)}", "count"
            )
        return self

    @property
    def size(self) -> int:
        return self.count or int((typed(self.max) - typed(self.min)) / typed(self.step or 1)) + 1

    def values(self) -> list[float]:
        if self.scale == "log":
            return log_spaced(self.min, self.max, self.size)
        first = typed(self.min)
        gap = (typed(self.max) - first) / max(1, self.size - 1)
        # Python rounds the quotient of whole numbers correctly, so each value is the float nearest its decimal.
        unit = math.lcm(first.denominator, gap.denominator)
        start, stride = int(first * unit), int(gap * unit)
        return [(start + index * stride) / unit for index in range(self.size)]


_LISTED = or_list(Checked(check_literal, lambda _: {}))


def _check_axis(value: object) -> object:
    if isinstance(value, Mapping | Range):
        return Range.model_validate(value)
    if not isinstance(value, list | tuple):
        refuse(f"{shown(value)} is not an axis: give a list of numbers, or min and max with step or count")
    return _LISTED.check(value)


Axis = Annotated[
    list[float] | Range,
    Checked(
        _check_axis,
        lambda handler: {
            "anyOf": [{"type": "array", "items": {"type": "number"}, "minItems": 1}, schema_of(Range, handler)]
        },
    ),
]


def size_of(axis: Axis) -> int:
    return axis.size if isinstance(axis, Range) else len(axis)


def values_of(axis: Axis) -> Floats:
    return np.array(axis.values() if isinstance(axis, Range) else axis, np.float64)


class Condition(NamedTuple):
    """`terms[0] symbols[0] terms[1] ...`, each term a number or the name of an axis."""

    terms: list[float | str]
    symbols: list[str]

    @classmethod
    def parse(cls, text: str) -> "Condition":
        parts = [part.removeprefix("$") for part in split_comparison(text)]
        if len(parts) not in (3, 5) or not all(term.isidentifier() or _DECIMAL.fullmatch(term) for term in parts[::2]):
            raise ValueError(f"{shown(text)} is not a comparison ({SYMBOLS}) of axes and numbers")
        return cls([term if term.isidentifier() else float(term) for term in parts[::2]], parts[1::2])

    @property
    def axes(self) -> set[str]:
        return {term for term in self.terms if isinstance(term, str)}
