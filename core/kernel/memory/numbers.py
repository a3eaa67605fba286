"""The spec's numbers, which a kernel reads when it runs. So one kernel serves every value, with the same bits."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.values import F64, I64, Value
from banditgrid.core.spec.domains import Floats, Ints
from banditgrid.core.spec.family import Lookup, Source

TABLES = Array("tables", F64)


def _for_no_cells(number: float | str) -> float | Floats:
    return np.empty(0) if isinstance(number, str) else number


def _evaluated(source: Source, lookup: Lookup) -> Floats:
    """As [cell, slot], with one row if the cells do not differ."""
    values = np.asarray(source(lookup) if callable(source) else lookup(source), np.float64)
    return values if values.ndim == 2 else values.reshape(-1, 1)


class Filled(NamedTuple):
    """A kernel's numbers for one experiment."""

    shared: Floats
    places: Ints
    """Where the columns of `varying` go in it."""
    sources: list[Source]

    def varying(self, lookup: Lookup, cells: int) -> Floats:
        return np.concatenate([np.empty((cells, 0)), *(_evaluated(one, lookup) for one in self.sources)], axis=1)


class Numbers:
    """Single numbers have fixed places. Tables follow them, so that a table's length changes no code."""

    def __init__(self) -> None:
        self._singles: list[Source] = []
        self._tables: list[Source] = []
        self._tables_length = 0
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
