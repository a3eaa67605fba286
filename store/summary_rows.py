"""The summary as ordinary SQL rows, built a column at a time because there can be a million."""

from collections.abc import Iterator
from itertools import pairwise, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray
from orjson import dumps
from sqlalchemy import Connection

from banditgrid.core.results.manifest import Manifest
from banditgrid.core.results.tables import Rows
from banditgrid.store.schema import SUMMARY_MEASURES

_BATCH_BYTES = 2**22
_COPY_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_COPY_TRAILER = b"\xff\xff"

# By name: a value that all rows share, or an array of integers, floats or UTF-8 texts. Columns left out are null.
Batch = dict[str, Any]


def write(connection: Connection, experiment: str, manifest: Manifest, rows: Rows) -> None:
    for batch in _batches(experiment, manifest, rows):
        names = ", ".join(batch)
        if connection.dialect.name == "postgresql":
            with connection.connection.cursor().copy(f"COPY summary ({names}) FROM STDIN (FORMAT binary)") as copy:
                copy.write(_copy_data(batch))
        else:
            statement = f"INSERT INTO summary ({names}) VALUES ({', '.join('?' * len(batch))})"
            columns = [_python_values(column) for column in batch.values()]
            connection.exec_driver_sql(statement, list(zip(*columns, strict=False)))  # SQLite stores NaN as null


def _batches(experiment: str, manifest: Manifest, rows: Rows) -> Iterator[Batch]:
    grid, table = manifest.grid, manifest.tables["summary"]
    others = [column for column in table.values if column not in ("runs", *SUMMARY_MEASURES)]
    for agent, (first, stop) in enumerate(pairwise(np.searchsorted(rows["row"], grid.starts).tolist())):
        name, axes = grid.agents[agent], grid.axes_of(agent)
        size = max(1, _BATCH_BYTES // (300 + len(name) + sum(len(column) + 24 for column in [*axes, *others])))
        for start in range(first, stop, size):
            part = {column: values[start : min(stop, start + size)] for column, values in rows.items()}
            cells = part["row"]
            batch = {"experiment": experiment, "cell": cells, "agent": name, "step": table.labels(cells)["step"]}
            batch["axes"] = _json_objects({axis: grid.column(axis, cells) for axis in axes})
            if not np.isnan(part["runs"][0]):
                batch["runs"] = part["runs"].astype(np.int64)
            if others:
                batch["measures"] = _json_objects({column: part[column] for column in others})
            yield batch | {measure: part[measure] for measure in SUMMARY_MEASURES if measure in part}


def _json_objects(columns: dict[str, NDArray[np.float64]]) -> NDArray[np.bytes_] | str:
    if not columns:
        return "{}"
    texts = np.array(b"{")
    for count, (name, column) in enumerate(columns.items(), 1):
        values, codes = np.unique(column, return_inverse=True)
        key, end = dumps(name), b"}" if count == len(columns) else b","
        members = [b"%b:%b%b" % (key, dumps(value).removesuffix(b".0"), end) for value in values.tolist()]
        texts = np.strings.add(texts, np.array(members)[codes])
    return texts


def _python_values(column: Any) -> Any:
    if np.ndim(column) == 0:
        return repeat(np.asarray(column).item())
    return map(bytes.decode, column.tolist()) if column.dtype.kind == "S" else column.tolist()


def _copy_data(batch: Batch) -> bytes:
    """Postgres's binary COPY: each row is its number of fields, then each field's length (-1 for null) and bytes."""
    count = len(batch["cell"])
    arrays = [np.asarray(column.encode() if isinstance(column, str) else column) for column in batch.values()]
    layout = [("fields", ">i2")]
    for name, array in zip(batch, arrays, strict=True):
        layout += [(f"{name} length", ">i4"), (name, array.dtype.newbyteorder(">").str)]
    records = np.empty(count, layout)
    records["fields"] = len(batch)
    keep = np.ones((count, records.itemsize), bool)
    offset = 2
    for name, array in zip(batch, arrays, strict=True):
        width = array.itemsize
        lengths = np.strings.str_len(array) if array.dtype.kind == "S" else np.where(np.isnan(array), -1, width)
        records[name], records[f"{name} length"] = array, lengths
        if (lengths < width).any():
            keep[:, offset + 4 : offset + 4 + width] = np.arange(width) < lengths[..., None]
        offset += 4 + width
    return _COPY_HEADER + records.view(np.uint8)[keep.ravel()].tobytes() + _COPY_TRAILER
