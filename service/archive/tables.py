"""An archive's tables, held to the rows and the labels that its spec gives."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import IO

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from banditgrid.core.errors import DataError
from banditgrid.core.results.tables import Coded, ColumnValues, Rows
from banditgrid.core.running.plan import Plan
from banditgrid.core.spec.domains import Bools, Floats, Ints
from banditgrid.service.archive.contents import table_member
from banditgrid.service.archive.members import Members
from banditgrid.store.pages import PAGE_ROWS

_BYTES_PER_NUMBER = 16
_BYTES_PER_TEXT = 1000
_OF_RUNS = ("mean", "proportion", "percentile")
_MOST_THRIFT_ITEMS = 2**16  # columns, or row groups


@contextmanager
def rows_of(members: Members, plan: Plan, metadata_bytes: int) -> Iterator[Iterator[tuple[str, Rows]]]:
    """In batches. The files are unpacked first, so that no transaction waits for that. Raises DataError."""
    with ExitStack() as stack:
        most_bytes = {name: metadata_bytes + _most_bytes(plan, name) for name in plan.tables}
        files = {
            name: stack.enter_context(members.opened(table_member(name), most_bytes[name])) for name in plan.tables
        }
        yield _batches(files, plan, most_bytes)


def _most_bytes(plan: Plan, name: str) -> int:
    kinds = plan.manifest.columns(name).values()
    row_bytes = sum(_BYTES_PER_TEXT if kind == "string" else _BYTES_PER_NUMBER for kind in kinds)
    return plan.cells * plan.tables[name].rows_per_cell * row_bytes


def _batches(files: Mapping[str, IO[bytes]], plan: Plan, most_bytes: Mapping[str, int]) -> Iterator[tuple[str, Rows]]:
    runs = np.ones(plan.cells, np.int64)
    for name, file in files.items():  # the summary is first
        try:
            for rows in _read(file, plan, name, _Numbering(plan, name, runs), most_bytes[name]):
                if name == "summary":
                    runs[rows["row"]] = _checked_runs(plan, rows)
                yield name, rows
        except (pa.ArrowException, OSError, UnicodeError, DataError) as error:
            raise DataError(f"{table_member(name)}: {str(error)[:200]}") from None


class _Numbering:
    """The numbers of a table's rows, which skip the places that a cell lacks."""

    def __init__(self, plan: Plan, name: str, runs: Ints) -> None:
        self._table, cells = plan.tables[name], np.arange(plan.cells)
        self._sizes = [runs if key == "run" else own.size_of(cells) for key, own in self._table.keys.items()]
        counts = np.prod(self._sizes, axis=0) * (name != "comparison" or plan.baselines != cells)
        self._starts = np.append(0, counts.cumsum())
        self.count = int(self._starts[-1])

    def of(self, first: int, stop: int) -> Ints:
        indices = np.arange(first, stop)
        cells = self._starts.searchsorted(indices, "right") - 1
        rest, places = indices - self._starts[cells], list[Ints]()
        for sizes in reversed(self._sizes):
            rest, place = np.divmod(rest, sizes[cells])
            places.insert(0, place)
        return np.asarray(cells * self._table.rows_per_cell + np.ravel_multi_index(places, self._table.shape))


def _read(file: IO[bytes], plan: Plan, name: str, numbering: _Numbering, most_bytes: int) -> Iterator[Rows]:
    parquet, first = _opened(file, plan.manifest.columns(name), numbering.count, most_bytes), 0
    for batch in parquet.iter_batches(PAGE_ROWS, use_threads=False):
        if (stop := first + len(batch)) > numbering.count:
            raise DataError("it has more rows than it says")
        rows = numbering.of(first, stop)
        for label, expected in plan.manifest.labels(name, rows).items():
            for at in np.flatnonzero(~_agrees(batch[label], expected))[:1].tolist():
                raise DataError(f"row {first + at + 1:,} has another `{label}` than the spec gives it")
        values = {column: _floats(batch[column]) for column in plan.tables[name].stored}
        for column in _always_measured(plan, name):
            for at in np.flatnonzero(~np.isfinite(values[column]))[:1].tolist():
                raise DataError(f"row {first + at + 1:,} has no finite `{column}`, which every run of this spec gives")
        yield {"row": rows, **values}
        first = stop
    if first < numbering.count:
        raise DataError("it has fewer rows than it says")


def _always_measured(plan: Plan, name: str) -> list[str]:
    columns = {} if name == "comparison" else plan.tables[name].values
    of_all_runs = (column for column, one in columns.items() if one.kind in _OF_RUNS and not one.among)
    return [column for column in of_all_runs if column not in plan.manifest.undefined]


def _opened(file: IO[bytes], columns: dict[str, str], rows: int, most_bytes: int) -> ParquetFile:
    plain = ParquetFile(file, thrift_container_size_limit=_MOST_THRIFT_ITEMS)
    schema, metadata = plain.schema_arrow, plain.metadata
    found = [(field.name, pa.string() if field.type == pa.large_string() else field.type) for field in schema]
    if found != [(column, pa.type_for_alias(kind)) for column, kind in columns.items()]:
        raise DataError(f"its columns are not those that the spec gives, which are {', '.join(columns)}")
    if metadata.num_rows != rows:
        raise DataError(f"it has {metadata.num_rows:,} rows, and the spec gives {rows:,}")
    if sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups)) > most_bytes:
        raise DataError(f"it unpacks to more than the {most_bytes:,} bytes that it can need")
    texts = [column for column, kind in columns.items() if kind == "string"]  # one that repeats takes its room once
    return ParquetFile(file, metadata=metadata, read_dictionary=texts, buffer_size=2**20, pre_buffer=False)


def _agrees(column: pa.Array, expected: ColumnValues) -> Bools:
    if isinstance(expected, Coded):
        firsts = {name: code for code, name in reversed(list(enumerate(expected.names)))}
        codes = np.array([*(firsts.get(name, -1) for name in column.dictionary.to_pylist()), -1])
        found = codes[np.nan_to_num(_floats(column.indices), nan=-1).astype(np.int64).clip(-1, len(codes) - 1)]
        return np.asarray(found == np.array([firsts[name] for name in expected.names])[expected.codes])
    found = _floats(column)
    return np.asarray((found == expected) | (np.isnan(found) & np.isnan(expected)))


def _floats(column: pa.Array) -> Floats:
    """With NaN for null. Through a tensor, since `to_numpy` imports pandas."""
    tensor = pa.RecordBatch.from_arrays([column], ["values"]).to_tensor(null_to_nan=True)
    return np.asarray(tensor.to_numpy(), np.float64).ravel()


def _checked_runs(plan: Plan, summary: Rows) -> Ints:
    runs = summary["runs"]
    fewest = 1 if plan.spec.precision else plan.runs
    if not (np.isnan(runs) if plan.exact else (fewest <= runs) & (runs <= plan.runs)).all():
        raise DataError("`runs` is not what the spec gives")
    return np.nan_to_num(runs, nan=1).astype(np.int64)
