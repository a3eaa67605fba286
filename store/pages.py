"""Result tables, stored as binary pages of rising rows."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import select

from banditgrid.core.results.tables import Rows
from banditgrid.store.database import Database
from banditgrid.store.errors import Incompatible, NotFound
from banditgrid.store.schema import FORMAT, pages

PAGE_ROWS = 2**14  # 2 MB of the widest table

# Under `compare` and `exact`, the rows of one chunk lie far apart and between those of others. No page crosses a
# multiple of this, so a reader never needs more rows at once to put them in order or to find a cell.
BAND_ROWS = 2**18


class Span(NamedTuple):
    """A page holds `rows` of the rows from `first_row` up to `stop_row`."""

    first_row: int
    stop_row: int
    rows: int


def encode(experiment: str, table: str, rows: Rows) -> Iterator[dict[str, Any]]:
    """The records of the pages that hold `rows`. A page is its row numbers, then each column, little-endian."""
    numbers = rows["row"]
    columns = [name for name in rows if name != "row"]
    bands = pairwise([0, *np.flatnonzero(np.diff(numbers // BAND_ROWS)) + 1, len(numbers)])
    starts = [start for first, stop in bands for start in range(first, stop, PAGE_ROWS)]
    for start, stop in pairwise([*starts, len(numbers)]):
        arrays = [
            np.asarray(numbers[start:stop], "<i8"),
            *(np.asarray(rows[name][start:stop], "<f8") for name in columns),
        ]
        yield {
            "experiment": experiment,
            "result": table,
            "first_row": int(numbers[start]),
            "stop_row": int(numbers[stop - 1]) + 1,
            "rows": stop - start,
            "format": FORMAT,
            "columns": columns,
            "data": b"".join(array.tobytes() for array in arrays),
        }


class Pages:
    """One experiment's stored results. Each call is one short statement."""

    def __init__(self, database: Database, experiment: str) -> None:
        self._database = database
        self._experiment = experiment

    def spans(self, table: str, first_row: int = 0, stop_row: int = 2**62) -> list[Span]:
        """The pages that overlap these rows, in row order."""
        query = (
            select(pages.c.first_row, pages.c.stop_row, pages.c.rows)
            .where(pages.c.experiment == self._experiment, pages.c.result == table)
            .where(pages.c.first_row < stop_row, pages.c.stop_row > first_row)
            .where(pages.c.first_row > first_row - BAND_ROWS)  # lets the index skip the pages before
            .order_by(pages.c.first_row)
        )
        with self._database.reading() as connection:
            return [Span(*row) for row in connection.execute(query)]

    def read(self, table: str, spans: Sequence[Span]) -> list[Rows]:
        """Read-only arrays for each page. Raises NotFound if the experiment has been deleted meanwhile."""
        query = (
            select(*pages.c["format", "columns", "rows", "data"])
            .where(pages.c.experiment == self._experiment, pages.c.result == table)
            .where(pages.c.first_row.in_([span.first_row for span in spans]))
            .order_by(pages.c.first_row)
        )
        with self._database.reading() as connection:
            found = connection.execute(query.execution_options(binary=True)).all()
        if len(found) < len(spans):
            raise NotFound.experiment(self._experiment)
        return [_decode(*page) for page in found]


def _decode(format: int, columns: list[str], rows: int, data: bytes) -> Rows:
    if format != FORMAT:
        raise Incompatible(f"these results are stored in format {format}; upgrade banditgrid to read them")
    values = np.frombuffer(data, "<f8", offset=8 * rows).reshape(len(columns), rows)
    return {"row": np.frombuffer(data, "<i8", rows), **dict(zip(columns, values, strict=True))}
