"""The result tables. Only measured values are stored: a row's number gives its labels."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from banditgrid.core.results import spill
from banditgrid.core.results.outcomes import COMPARISON, RUNS, STEP, TABLES, Column, Outcome
from banditgrid.core.spec.domains import Bools, Ints

Rows: TypeAlias = dict[str, NDArray[Any]]
"""The rising row numbers as `row`, and a table's values as floats, with NaN for null."""


@dataclass(frozen=True, eq=False)
class Coded:
    """A column of text, as indices into `names`."""

    codes: Ints
    names: list[str]


ColumnValues: TypeAlias = NDArray[Any] | Coded


@dataclass(frozen=True, eq=False)
class Key:
    """What tells the rows of a cell apart, such as the recorded step. The cells of one group have the same labels."""

    sizes: Ints
    """How many places each group has."""
    groups: Ints | None = None
    """Each cell's, unless there is only one."""
    labels: dict[str, Ints | Coded] = field(default_factory=dict)
    """Columns, as [group, place]. If none has the key's own name, that column is the place."""

    @classmethod
    def of_groups(cls, sizes: Ints, groups: Ints, **labels: Ints | Coded) -> "Key":
        return cls(sizes, groups if len(sizes) > 1 else None, labels)

    @classmethod
    def counting(cls, sizes: Ints) -> "Key":
        """Places from 0, so many for each cell."""
        return cls.of_groups(*np.unique(sizes, return_inverse=True))

    @classmethod
    def listing(cls, name: str, labels: Ints | list[str]) -> "Key":
        """The same labels for every cell."""
        column = Coded(np.arange(len(labels))[None], labels) if isinstance(labels, list) else labels[None]
        return cls(np.array([len(labels)]), None, {name: column})

    @property
    def size(self) -> int:
        return int(self.sizes.max())

    def group_of(self, cells: Ints) -> Ints:
        return np.zeros_like(cells) if self.groups is None else self.groups[cells]

    def size_of(self, cells: Ints) -> Ints:
        return self.sizes[self.group_of(cells)]

    def last(self) -> "Key":
        """Only each group's last place."""
        at = np.arange(len(self.sizes))[:, None], self.sizes[:, None] - 1
        return Key(np.ones_like(self.sizes), self.groups, take_columns(self.labels, at))


@dataclass(frozen=True, eq=False)
class Table:
    """Row number r belongs to cell r // rows_per_cell. A cell has a row for each combination of its `keys`."""

    keys: dict[str, Key]
    values: dict[str, Column]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(key.size for key in self.keys.values())

    @property
    def rows_per_cell(self) -> int:
        return math.prod(self.shape)

    @property
    def stored(self) -> list[str]:
        return [name for name, column in self.values.items() if column.kind != "bound"]

    def labels(self, rows: Ints) -> dict[str, ColumnValues]:
        """The columns that the keys give."""
        cells, within = np.divmod(rows, self.rows_per_cell)
        found: dict[str, ColumnValues] = {}
        for (name, key), places in zip(self.keys.items(), np.unravel_index(within, self.shape), strict=True):
            found |= {name: places, **take_columns(key.labels, (key.group_of(cells), places))}
        return found

    def rows(self, cells: Ints, values: Mapping[str, NDArray[Any]], present: Bools | None = None) -> Iterator[Rows]:
        """The rows of rising `cells`, but for places that a cell lacks, in pieces that each have all those cells.

        `values` and `present` broadcast to [cell, row].
        """
        shape = len(cells), self.rows_per_cell
        for slab in spill.slabs(self.rows_per_cell):
            within = np.arange(slab.start, slab.stop)
            kept = None if present is None else np.broadcast_to(present, shape)[:, slab]
            for key, places in zip(self.keys.values(), np.unravel_index(within, self.shape), strict=True):
                if np.ptp(key.sizes):
                    kept = (places < key.size_of(cells)[:, None]) & (True if kept is None else kept)
            columns: Rows = {"row": cells[:, None] * self.rows_per_cell + within}
            for name in self.stored:
                columns[name] = np.broadcast_to(np.asarray(values[name], np.float64), shape)[:, slab]
            yield {name: column.ravel() if kept is None else column[kept] for name, column in columns.items()}


def tables_of(outcomes: Sequence[Outcome], keys: Mapping[str, Key], compared: bool) -> dict[str, Table]:
    """Each table that has something to show."""
    tables = {}
    for name, kind in TABLES.items():
        if columns := dict(column for one in outcomes if kind.shows(one) for column in one.columns.items()):
            own = {key: keys[key] for key in kind.keys} or {"step": keys["step"].last()}
            tables[name] = Table(own, (RUNS if STEP in kind.scopes else {}) | columns)
    if compared:
        metrics = Key.listing("metric", [one.name for one in outcomes if one.is_metric])
        tables["comparison"] = Table({"metric": metrics}, COMPARISON)
    return tables


def take(rows: Rows, index: Any) -> Rows:
    return {name: column[index] for name, column in rows.items()}


def take_columns(columns: Mapping[str, ColumnValues], index: Any) -> dict[str, ColumnValues]:
    return {
        name: Coded(column.codes[index], column.names) if isinstance(column, Coded) else column[index]
        for name, column in columns.items()
    }


def joined(pieces: Sequence[Rows]) -> Rows:
    """Pieces of one table, in the order of their rows."""
    if len(pieces) == 1:
        return pieces[0]
    rows = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
    return rows if (np.diff(rows["row"]) > 0).all() else take(rows, rows["row"].argsort(kind="stable"))
