"""A user's file, checked against the limits and brought into the form in which datasets are kept: Parquet."""

import tempfile
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import IO

import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from banditgrid.core.datasets.csv_file import CsvFile
from banditgrid.core.datasets.table import ParquetTable
from banditgrid.core.errors import DataError
from banditgrid.core.spec.limits import Limits
from banditgrid.core.spec.literals import shown

_MOST_PACKING = 24  # the most rows of the most features, as doubles, are 20 times the largest file


@contextmanager
def as_parquet(file: IO[bytes], limits: Limits) -> Iterator[IO[bytes]]:
    """From CSV or Parquet, told apart by content. Raises DataError, or SpecError past a limit."""
    file.seek(0)
    if file.read(5) == b"PAR1\x15":
        _check(ParquetTable(file), limits)
        yield file
        return
    source = CsvFile(file)
    _check_columns(source.columns, limits)
    with tempfile.TemporaryFile() as parquet:
        with closing(_texts(source, limits)) as texts:
            guess = source.schema(islice(texts, 1))
        try:
            _write(source, guess, parquet, limits)
        except pa.ArrowInvalid:  # the first rows were not typical
            _write(source, source.schema(_texts(source, limits)), parquet, limits)
        pa.default_memory_pool().release_unused()  # or encoding, in NumPy's memory, would come on top
        _check(ParquetTable(parquet), limits)
        yield parquet


def _texts(source: CsvFile, limits: Limits) -> Generator[pa.Table]:
    rows = 0
    for table in source.texts():
        rows += len(table)
        limits.check("dataset_rows", rows, "or more rows")
        yield table


def _write(source: CsvFile, schema: pa.Schema, parquet: IO[bytes], limits: Limits) -> None:
    parquet.seek(0)
    parquet.truncate()
    repeating = [field.name for field in schema if field.type != pa.float64()]
    with ParquetWriter(parquet, schema, compression="zstd", use_dictionary=repeating, write_statistics=False) as writer:
        for table in _texts(source, limits):
            writer.write_table(source.typed(table, schema))


def _check(dataset: ParquetTable, limits: Limits) -> None:
    _check_columns(dataset.columns, limits)
    limits.check("dataset_rows", dataset.rows, "rows")
    limits.check("dataset_bytes", dataset.unpacked_bytes, "bytes of unpacked data", times=_MOST_PACKING)
    if dataset.rows < 1:
        raise DataError("the file has no rows below its header")


def _check_columns(columns: list[str], limits: Limits) -> None:
    limits.check("dataset_columns", len(columns), "columns")
    for name, count in Counter(columns).items():
        if count > 1:
            raise DataError(f"{count} columns are named {shown(name)}; the header must give each its own name")
