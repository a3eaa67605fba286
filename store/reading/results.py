"""An experiment's results: stored pages as filtered, ordered Arrow batches, and replays of single games."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
import pyarrow as pa

from banditgrid.core.errors import QueryError
from banditgrid.core.kernel.transcript import AnyReplay
from banditgrid.core.results.manifest import Manifest
from banditgrid.core.results.outcomes import TABLES
from banditgrid.core.results.tables import Coded, ColumnValues, Rows, Table, joined, take, take_columns
from banditgrid.core.running.plan import Plan
from banditgrid.core.running.replay import replay, tried_pulls
from banditgrid.core.spec.domains import Ints
from banditgrid.core.spec.limits import Limits
from banditgrid.store.errors import NotFound
from banditgrid.store.models import ExperimentInfo
from banditgrid.store.pages import PAGE_ROWS, Pages, Span
from banditgrid.store.reading.selection import (
    cell_columns,
    keep_rows,
    parse_filters,
    pick_cell,
    select_cells,
)

_PAGES_AT_ONCE = 500
_VERSION = version("banditgrid")
_TYPES = {"string": pa.string(), "int64": pa.int64(), "float64": pa.float64()}

# A cursor is the next row's number. It is marked once a page was read early, since that page may have passed over
# cells that have finished since.
_CURSOR = re.compile(r"([0-9]{1,18})(-partial)?")


class NoSuchTable(QueryError):
    """The spec does not give this table."""


class Results:
    """What has been stored so far. `experiment` was read before any page, so `complete` never claims too much.

    Only a replay calls `open_plan`, which needs the code that played the experiment.
    """

    def __init__(
        self,
        experiment: ExperimentInfo,
        manifest: Manifest,
        pages: Pages,
        limits: Limits,
        open_plan: Callable[[], Plan],
    ) -> None:
        self.experiment = experiment
        self.manifest = manifest
        self.limits = limits
        self.complete = experiment.status == "succeeded" and not (
            experiment.origin and experiment.origin.kind == "sample"
        )
        self._pages = pages
        self._open_plan = open_plan

    def read(
        self, table: str, agent: str | None = None, filters: Collection[str] = (), cells: Ints | None = None
    ) -> pa.RecordBatchReader:
        """The rows that pass `agent` and `filters`, among the given `cells` if any. A bad query raises at once."""
        selected = self.select(table, agent, filters, cells)
        schema = self._schema(table, self.complete)
        return pa.RecordBatchReader.from_batches(schema, (_batch(schema, columns) for columns in selected))

    def page(
        self,
        table: str,
        agent: str | None,
        filters: Collection[str],
        limit: int,
        cursor: str | None,
        cells: Ints | None = None,
    ) -> tuple[pa.Table, str | None]:
        """At most `limit` of those rows from `cursor` on, and the cursor of the next page if there is one."""
        place = _CURSOR.fullmatch(cursor or "0")
        if place is None:
            raise QueryError(f"the cursor {str(cursor)[:80]!r} is not the `next` of an earlier page")
        complete = self.complete and not place[2]
        selected = self.select(table, agent, filters, cells, first_row=int(place[1]))
        schema = self._schema(table, complete)
        batches, next_cursor = [], None
        for columns in selected:
            batches.append(_batch(schema, take_columns(columns, slice(limit))))
            if len(rows := np.asarray(columns["row"])) > limit:
                next_cursor = f"{rows[limit]}{'' if complete else '-partial'}"
                break
            limit -= len(rows)
        return pa.Table.from_batches(batches, schema), next_cursor

    def select(
        self,
        name: str,
        agent: str | None = None,
        filters: Collection[str] = (),
        among: Ints | None = None,
        first_row: int = 0,
    ) -> Iterator[Mapping[str, ColumnValues]]:
        """Batches of NumPy columns, `row` among them. The query is checked now, and pages are read as they are due."""
        table, grid = self._table(name), self.manifest.grid
        parsed = parse_filters(filters, self.manifest.columns(name))
        row_filters = [one for one in parsed if one.name not in cell_columns(grid)]
        cells = select_cells(grid, agent, filters)
        if among is not None:
            cells = np.intersect1d(cells, among)
        wanted = np.zeros(grid.cells, bool)
        wanted[cells] = True

        def in_cells(rows: Rows) -> Rows:
            keep = wanted[rows["row"] // table.rows_per_cell] & (rows["row"] >= first_row)
            rows = {column: rows[column] for column in ("row", *table.stored)}  # another version may have stored more
            return rows if keep.all() else take(rows, keep)

        def labelled(rows: Rows) -> Mapping[str, ColumnValues]:
            if name == "comparison" and len(rows["row"]):
                rows = self.manifest.with_bounds(rows, self._runs(rows["row"] // table.rows_per_cell))
            return keep_rows({**rows, **self.manifest.labels(name, rows["row"])}, row_filters)

        labelled({"row": np.zeros(0, np.int64), **dict.fromkeys(table.values, np.zeros(0))})  # tries each filter
        spans = self._spans(name, cells * table.rows_per_cell, table.rows_per_cell, first_row)
        return map(labelled, _in_order(spans, lambda some: map(in_cells, self._pages.read(name, some))))

    def stored(self, name: str, cells: Ints) -> Iterator[Rows]:
        """These cells' rows in batches, with only what is kept of them."""
        columns = "row", *self._table(name).stored
        return ({column: np.asarray(piece[column]) for column in columns} for piece in self.select(name, among=cells))

    def finished_cells(self) -> Ints:
        pieces = self.stored("summary", np.arange(self.manifest.grid.cells))
        return np.concatenate([np.zeros(0, np.int64), *(piece["row"] for piece in pieces)])

    def replay(self, run: int, agent: str | None, filters: Collection[str], steps: int | None = None) -> AnyReplay:
        """One game of the cell that `agent` and `filters` pick, played again; or its first `steps`."""
        return replay(self._open_plan(), pick_cell(self.manifest.grid, agent, filters), run, self.limits, steps)

    def tried_pulls(self, cell: int, run: int, steps: Ints) -> Ints:
        return tried_pulls(self._open_plan(), cell, run, steps)

    def game(self, run: int, agent: str | None, filters: Collection[str], steps: int | None = None) -> dict[str, Any]:
        """A replay's arrays, with the agent and the axis values of its cell."""
        grid = self.manifest.grid
        cell = np.array([pick_cell(grid, agent, filters)])
        index = int(grid.agent_of(cell)[0])
        axes = {axis: float(grid.column(axis, cell)[0]) for axis in grid.axes_of(index)}
        arrays = {
            name: array for name, array in self.replay(run, agent, filters, steps)._asdict().items() if array.size
        }
        return {"agent": grid.agents[index], "axes": axes, "run": run, **arrays}

    def _runs(self, cells: Ints) -> Rows:
        pieces = self.select("summary", among=cells)
        return joined([{name: np.asarray(piece[name]) for name in ("row", "runs")} for piece in pieces])

    def _table(self, name: str) -> Table:
        tables = self.manifest.tables
        if name not in tables:
            asked_by = TABLES[name].asked_by if name in TABLES else None
            hint = f"; a spec asks for it with {asked_by}" if asked_by else ""
            raise NoSuchTable(f"this experiment has {', '.join(tables)}, but no table {name[:40]!r}{hint}")
        return tables[name]

    def _schema(self, name: str, complete: bool) -> pa.Schema:
        table = self._table(name)
        described = {
            column: {"banditgrid.measured": "true", "banditgrid.title": one.title, "banditgrid.kind": one.kind}
            for column, one in table.values.items()
        }
        fields = [
            pa.field(column, _TYPES[kind], metadata=described.get(column))
            for column, kind in self.manifest.columns(name).items()
        ]
        metadata = {
            "experiment": self.experiment.id,
            "spec": json.dumps(self.experiment.spec),
            "seed": str(self.experiment.spec["seed"]),
            "version": _VERSION,
            "engine_version": str(self.experiment.engine_version),
            "complete": json.dumps(complete),
            "keys": json.dumps(self.manifest.keys(name)),
        }
        if self.experiment.log:
            metadata["note"] = self.experiment.log.note
        return pa.schema(fields, {f"banditgrid.{key}": value for key, value in metadata.items()})

    def _spans(self, name: str, starts: Ints, length: int, first_row: int) -> list[Span]:
        """The pages that reach into the `length` rows after any of `starts`."""
        if len(starts) == 0:
            return []
        spans = self._pages.spans(name, max(int(starts[0]), first_row), int(starts[-1]) + length)
        if not spans and self.complete and not self._pages.spans("summary", 0, 1):
            raise NotFound.experiment(self.experiment.id)  # deleted since its status was read
        return [
            span
            for span in spans
            if starts.searchsorted(span.first_row - length + 1) < starts.searchsorted(span.stop_row)
        ]


def _in_order(spans: Sequence[Span], read: Callable[[Sequence[Span]], Iterable[Rows]]) -> Iterator[Rows]:
    """Join small pages, and interleave those that overlap. A row is due once no later page can precede it."""
    held: list[Rows] = []
    first = unread_rows = held_rows = 0
    for stop, span in enumerate(spans, 1):
        unread_rows += span.rows
        last = stop == len(spans)
        # Reading as many rows as are held keeps each row from being sorted more than a few times.
        if last or unread_rows >= max(PAGE_ROWS, held_rows) or stop - first == _PAGES_AT_ONCE:
            rows = joined([*held, *read(spans[first:stop])])
            due = len(rows["row"]) if last else int(rows["row"].searchsorted(spans[stop].first_row))
            for start in range(0, due, PAGE_ROWS):
                yield take(rows, slice(start, min(start + PAGE_ROWS, due)))
            first, unread_rows, held_rows = stop, 0, len(rows["row"]) - due
            held = [take(rows, slice(due, None))] if held_rows else []


def _batch(schema: pa.Schema, columns: Mapping[str, ColumnValues]) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([_array(columns[field.name], field.type) for field in schema], schema=schema)


def _array(column: ColumnValues, kind: pa.DataType) -> pa.Array:
    """Built from buffers, because `pa.array` imports pandas, which would cost every command a second."""
    if isinstance(column, Coded):
        names = [name.encode() for name in column.names]
        offsets = np.cumsum([0, *map(len, names)], dtype=np.int32)
        texts = pa.Array.from_buffers(kind, len(names), [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(names))])
        return texts.take(_array(column.codes, pa.int64()))
    null = np.isnan(column)
    validity = None
    if null.any():
        column, validity = np.where(null, 0, column), pa.py_buffer(np.packbits(~null, bitorder="little"))
    values = np.ascontiguousarray(column, np.int64 if kind == pa.int64() else np.float64)
    return pa.Array.from_buffers(kind, len(values), [validity, pa.py_buffer(values)])
