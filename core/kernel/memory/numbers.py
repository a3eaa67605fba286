"""The spec's numbers, which a kernel reads when it runs. So one kernel serves every value, with the same bits."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.values import F64, I64, Value
from banditgrid.core.spec.domains import Floats, Ints
from banditgrid.core.spec.family import Lookup, Source
from banditgrid.core.spec.precomputed import Precomputed

TABLES = Array("tables", F64)
RECORDS = "address of the records"
"""A number that the driver's lookup gives: where the rows of the bandit's table lie."""


def _for_no_cells(number: float | str) -> float | Floats:
    return np.empty(0) if isinstance(number, str) else number


def _evaluated(source: Source, lookup: Lookup) -> Floats:
    """As [cell, slot], with one row if the cells do not differ."""
    values = np.asarray(source(lookup) if callable(source) else lookup(source), np.float64)
    return values if values.ndim == 2 else values.reshape(-1, 1)


class Placed(Protocol):
    """An array in a processor's memory, where it stays for as long as this lives."""

    @property
    def address(self) -> int: ...


class InMemory(NamedTuple):
    array: Floats

    @property
    def address(self) -> int:
        return self.array.ctypes.data


@dataclass(frozen=True)
class _Located:
    """The address and the size of each cell's table. They are known only when it is about to play."""

    table: Precomputed

    def __call__(self, lookup: Lookup) -> Floats:
        return np.empty((0, 2))

    def placed(self, lookup: Lookup, cells: int, place: Callable[[Floats], Placed]) -> tuple[Floats, list[Placed]]:
        settings, users = self.table.settings(lookup, cells)
        tables = list(map(self.table.entries, settings))
        held = list(map(place, tables))
        return np.array([(one.address, table.size) for one, table in zip(held, tables, strict=True)], float)[
            users
        ], held


class Filled(NamedTuple):
    """A kernel's numbers for one experiment."""

    shared: Floats
    places: Ints
    """Where the columns of `varying` go in it."""
    sources: list[Source]

    def varying(
        self, lookup: Lookup, cells: int, place: Callable[[Floats], Placed] = InMemory
    ) -> tuple[Floats, list[Placed]]:
        """[cell, number], and what must be held on to while those are used."""
        parts = [
            one.placed(lookup, cells, place) if isinstance(one, _Located) else (_evaluated(one, lookup), [])
            for one in self.sources
        ]
        columns = np.concatenate([np.empty((cells, 0)), *(values for values, _ in parts)], axis=1)
        return columns, [one for _, held in parts for one in held]


class Numbers:
    """Single numbers have fixed places. Tables follow them, so that a table's length changes no code."""

    def __init__(self) -> None:
        self._singles: list[Source] = []
        self._tables: list[Source] = []
        self._tables_length = 0
        self._located: int | None = None
        self._named: dict[Hashable, int] = {}

    def read(self, source: Source, name: Hashable = None) -> Value:
        """Reads under one `name` share a place."""
        if name is None or name not in self._named:
            self._named[name] = len(self._singles)
            self._singles.append(source)
        return Array("numbers", F64)[self._named[name]]

    def whole(self, source: Source, name: Hashable = None) -> Value:
        return self.read(source, name).to(I64)

    def place_of(self, name: Hashable) -> int:
        return self._named[name]

    def lay_out(self, *sources: Source) -> int:
        """Append to `TABLES`, and return where the first lies. A source may give a row of numbers for each cell."""
        start = self._tables_length
        self._tables += sources
        self._tables_length += sum(_evaluated(one, _for_no_cells).shape[1] if callable(one) else 1 for one in sources)
        return start

    def locate(self, table: Precomputed) -> tuple[Value, Value]:
        """The address and the size of the policy's table."""
        if self._located is None:
            self._located = self.lay_out(_Located(table))
        start = self.whole(self._located, "precomputed")
        return TABLES[start].to(I64), TABLES[start + 1].to(I64)

    @property
    def tables_start(self) -> int:
        return len(self._singles)

    def filled(self, constants: Lookup = _for_no_cells) -> Filled:
        """`constants` gives an empty array for a number that differs between the cells."""
        shared: list[float] = []
        places: list[int] = []
        varying = []
        for source in self._singles + self._tables:
            if len(values := _evaluated(source, constants)):
                shared += values[0].tolist()
            else:
                places += range(len(shared), len(shared) + values.shape[1])
                shared += [0] * values.shape[1]
                varying.append(source)
        return Filled(np.array(shared, np.float64), np.array(places, np.int64), varying)
