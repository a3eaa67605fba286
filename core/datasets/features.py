"""Columns as the features of a context: a number is one, and a text is one of 0 or 1 for each of its values."""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from banditgrid.core.datasets.table import ParquetTable, refuse_cell
from banditgrid.core.errors import DataError
from banditgrid.core.spec.domains import Floats
from banditgrid.core.spec.limits import Limits
from banditgrid.core.spec.literals import shown

LEAVE_OUT = "to leave the column out, list the others under `features`"

_LARGEST = float(np.finfo(np.float32).max)
_DIGITS = r"^\d+$"
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_NUMBER_FOR_PEOPLE = r"^[-+(\x{2212}\p{Sc} ]*[.,]?\d[\d.,'\x{2019}\p{Zs}]*([eE][-+]?\d+)?[-)%\p{Sc}\p{Zs}]*$"
_NUMBERS_AT_ONCE = 2**16


@dataclass(frozen=True)
class Scaled:
    """A column of numbers."""

    column: str
    mean: float
    std: float
    largest: float
    """The size of the largest feature that it gives."""

    @property
    def names(self) -> list[str]:
        return [self.column]

    def fill(self, target: NDArray[np.float32], table: ParquetTable) -> None:
        numbers = table.numbers(self.column)
        numbers -= self.mean
        np.divide(numbers, self.std, out=target[:, 0])


@dataclass(frozen=True)
class OneHot:
    """A column of text."""

    column: str
    values: pa.Array
    off: Floats
    """What the feature of each value is in rows that have another."""
    on: Floats

    @property
    def names(self) -> list[str]:
        return [f"{self.column}={value}" for value in self.values.to_pylist()]

    @property
    def largest(self) -> float:
        return float(max(self.on.max(), -self.off.min()))

    def fill(self, target: NDArray[np.float32], table: ParquetTable) -> None:
        places, step = table.places(self.column, self.values), _NUMBERS_AT_ONCE // len(self.values) + 1
        for start in range(0, table.rows, step):
            own = places[start : start + step, None] == np.arange(len(self.values))
            target[start : start + step] = np.where(own, self.on, self.off)


def features_of(table: ParquetTable, columns: list[str], standard: bool, limits: Limits) -> list[Scaled | OneHot]:
    """Reads and checks every cell, and keeps none."""
    texts = {column: _values(table, column, limits) for column in columns if table.kinds[column] == "text"}
    if (total := len(columns) - len(texts) + sum(map(len, texts.values()))) > limits.features:
        widest = max(texts, key=lambda column: len(texts[column]), default=None)
        share = "" if widest is None else f", {len(texts[widest]):,} of them from the column {shown(widest)},"
        raise DataError(f"{total:,} features{share} pass {_limit(limits)}; list fewer columns under `features`")
    return [
        _one_hot(table, column, texts[column], standard) if column in texts else _scaled(table, column, standard)
        for column in columns
    ]


def _limit(limits: Limits) -> str:
    return f"the limit of {limits.features:,} features (BANDITGRID_MAX_FEATURES)"


def _values(table: ParquetTable, column: str, limits: Limits) -> pa.Array:
    values = table.values(column, limits.features)
    if _mostly_numbers(table, column, values):
        refuse_as_numbers(table, column, values, f"; {LEAVE_OUT}")
    if len(values) > limits.features:
        fault = f"passes {_limit(limits)}, since each different text becomes one. An id is no feature: {LEAVE_OUT}"
        table.refuse_first(column, values[limits.features], fault)
    return values.sort()


def _mostly_numbers(table: ParquetTable, column: str, values: pa.Array) -> bool:
    """One slip makes a column of numbers text, and nobody means each of its numbers to be a feature.

    If all are mere digits, the column was typed as text on purpose, as postcodes are.
    """
    numerals = values.filter(pc.match_substring_regex(values, _NUMBER_FOR_PEOPLE))
    if not len(numerals) or pc.all(pc.match_substring_regex(values, _DIGITS)).as_py():
        return False
    places = table.places(column, values)
    is_numeral = pc.is_in(values, numerals).to_numpy(zero_copy_only=False)
    return bool(is_numeral[places[places >= 0]].mean() > 0.5)


def refuse_as_numbers(table: ParquetTable, column: str, values: pa.Array, remedy: str = "") -> NoReturn:
    """Names the cell that keeps a column of text, with these `values`, from being one of numbers."""
    for pattern, fault in (
        (_NUMBER_FOR_PEOPLE, "is not a number"),
        (_NUMBER, "is not a plain number; save it with no unit, no thousands separator, and the file's decimal mark"),
        (_DIGITS, "is read as text: the column has that type, or the file's other numbers have decimal commas"),
    ):
        if len(strays := values.filter(pc.invert(pc.match_substring_regex(values, pattern)))):
            table.refuse_first(column, strays[0], fault + remedy)
    raise DataError(f"the column {shown(column)} has the type of text; convert it to numbers")


def _scaled(table: ParquetTable, column: str, standard: bool) -> Scaled:
    numbers = table.numbers(column)
    low, high = float(numbers.min()), float(numbers.max())
    if not standard:
        for at in np.flatnonzero((numbers > _LARGEST) | (numbers < -_LARGEST))[:1].tolist():
            refuse_cell(at, column, f"{shown(float(numbers[at]))} is too large for a feature; use `scale: standard`")
        return Scaled(column, 0, 1, max(high, -low))
    mean = low if low == high else float(numbers.mean())
    numbers -= mean
    std = float(np.sqrt(np.square(numbers, out=numbers).mean())) or np.inf
    return Scaled(column, mean, std, max(high - mean, mean - low) / std)


def _one_hot(table: ParquetTable, column: str, values: pa.Array, standard: bool) -> OneHot:
    if not standard:
        return OneHot(column, values, np.zeros(len(values)), np.ones(len(values)))
    means = np.bincount(table.places(column, values)) / table.rows
    stds = np.where(means < 1, np.sqrt(means * (1 - means)), np.inf)
    return OneHot(column, values, -means / stds, (1 - means) / stds)
