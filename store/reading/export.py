"""Arrow batches as a stream of CSV, Parquet or JSON bytes, one batch in memory at a time."""

import io
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any, Literal

import orjson
import pyarrow as pa

Format = Literal["json", "csv", "parquet"]

MEDIA_TYPES: dict[Format, str] = {
    "json": "application/json",
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
}

# Formatting holds the interpreter's lock, so it goes in slices that keep other requests waiting about a millisecond.
_TEXT_ROWS = 2048
_ROW_GROUP_ROWS = 32_768  # a download holds a whole one
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def export(format: Format, batches: pa.RecordBatchReader, cursor: str | None = None) -> Generator[bytes]:
    """`cursor` is JSON's `next`. If `batches` raises, Parquet is left without its footer and JSON unclosed."""
    if format == "json":
        return _json(batches.schema, batches, cursor)
    return {"csv": _csv, "parquet": _parquet}[format](batches.schema, batches)


def _json(schema: pa.Schema, batches: Iterable[pa.RecordBatch], cursor: str | None) -> Generator[bytes]:
    yield b'{"items":['
    separator = b""
    for batch in batches:
        for piece in _slices(batch):
            yield separator + orjson.dumps(piece.to_pylist())[1:-1]
            separator = b","
    yield b'],"next":%b,"complete":%b}\n' % (orjson.dumps(cursor), schema.metadata[b"banditgrid.complete"])


def _slices(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    return (batch.slice(start, _TEXT_ROWS) for start in range(0, batch.num_rows, _TEXT_ROWS))


def _csv(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Generator[bytes]:
    yield b",".join(map(_csv_text, schema.names)) + b"\n"
    # Neighbouring float columns are formatted together: orjson does that five times as fast as Arrow's CSV writer.
    groups: list[tuple[Callable[[pa.RecordBatch], Iterable[bytes]], list[str]]] = []
    for kind, fields in groupby(schema, key=lambda field: field.type):
        names = [field.name for field in fields]
        if pa.types.is_floating(kind):
            groups.append((_floats, names))
        else:
            groups += [(_integers if pa.types.is_integer(kind) else _texts, [name]) for name in names]
    for batch in batches:
        lines = []
        for piece in _slices(batch):
            columns = [formatted(piece.select(names)) for formatted, names in groups]
            lines.append(b"\n".join(map(b",".join, zip(*columns, strict=True))))
        yield b"\n".join([*lines, b""])


def _floats(columns: pa.RecordBatch) -> list[bytes]:
    return _numbers(columns.to_tensor(null_to_nan=True).to_numpy())[2:-2].split(b"],[")


def _integers(column: pa.RecordBatch) -> list[bytes]:
    return _numbers(column[0].to_pylist())[1:-1].split(b",")


def _numbers(values: Any) -> bytes:
    """A JSON array of the shortest decimals that read back as the same numbers, with nothing in place of null."""
    return orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY).translate(None, b"nul")


def _texts(column: pa.RecordBatch) -> Iterable[bytes]:
    return map(_csv_text, column[0].to_pylist())


@lru_cache(1024)
def _csv_text(text: str) -> bytes:
    if _FORMULA.match(text):
        text = "'" + text  # a spreadsheet then shows it and does not compute it
    if _NEEDS_QUOTES.search(text):
        text = '"' + text.replace('"', '""') + '"'
    return text.encode()


def _parquet(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Generator[bytes]:
    from pyarrow.parquet import ParquetWriter

    sink = io.BytesIO()
    # Labels repeat, but a dictionary of measured values would cost time and save nothing.
    labels = [field.name for field in schema if not (field.metadata or {}).get(b"banditgrid.measured")]
    group: list[pa.RecordBatch] = []
    with ParquetWriter(sink, schema, compression="snappy", use_dictionary=labels) as writer:
        for batch in batches:
            group += [batch] if batch.num_rows else []
            if sum(map(len, group)) >= _ROW_GROUP_ROWS:
                writer.write_table(pa.Table.from_batches(group))
                group = []
            yield sink.getvalue()  # even if empty, so that a long search for few rows can be given up
            sink.seek(0)
            sink.truncate()
        if group:
            writer.write_table(pa.Table.from_batches(group))
    yield sink.getvalue()
