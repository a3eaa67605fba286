"""The spec's numbers, which a kernel reads when it runs. So one kernel serves every value, with the same bits."""

from collections.abc import Hashable
from dataclasses import dataclass, field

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


@dataclass
class _Area:
    shared: list[float] = field(default_factory=list)
    places: list[int] = field(default_factory=list)
    varying: list[Source] = field(default_factory=list)

    def add(self, source: Source) -> int:
        start, values = len(self.shared), _evaluated(source, _for_no_cells)
        if len(values):
            self.shared += values[0].tolist()
        else:
            self.shared += [0] * values.shape[1]
            self.places += range(start, len(self.shared))
            self.varying.append(source)
        return start


class Numbers:
    """Single numbers have fixed places. Tables follow them, so that a table's length changes no code."""

    def __init__(self) -> None:
        self._singles, self._tables = _Area(), _Area()
        self._named: dict[Hashable, int] = {}

    def read(self, source: Source, name: Hashable = None) -> Value:
        """Reads under one `name` share a place."""
        if name is None or name not in self._named:
            self._named[name] = self._singles.add(source)
        return Array("numbers", F64)[self._named[name]]

    def whole(self, source: Source, name: Hashable = None) -> Value:
        return self.read(source, name).to(I64)

    def place_of(self, name: Hashable) -> int:
        return self._named[name]

    def lay_out(self, *sources: Source) -> int:
        """Append to `TABLES`, and return where the first lies. A source may give a row of numbers for each cell."""
        start = len(self._tables.shared)
        for source in sources:
            self._tables.add(source)
        return start

    @property
    def tables_start(self) -> int:
        return len(self._singles.shared)

    def shared(self) -> Floats:
        return np.array(self._singles.shared + self._tables.shared, np.float64)

    def places(self) -> Ints:
        """Where the columns of `varying` go in `shared`."""
        return np.array(self._singles.places + [self.tables_start + place for place in self._tables.places], np.int64)

    def varying(self, lookup: Lookup, cells: int) -> Floats:
        sources = self._singles.varying + self._tables.varying
        return np.concatenate([np.empty((cells, 0)), *(_evaluated(source, lookup) for source in sources)], axis=1)
