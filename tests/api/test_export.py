"""The three formats, read back by libraries that did not write them."""

import csv
import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from banditgrid.store.reading.export import export

SCHEMA = pa.schema(
    {"agent": pa.string(), "x": pa.float64(), "runs": pa.int64(), "a": pa.float64(), "b": pa.float64()},
    {"banditgrid.complete": "true"},
)
NUMBERS = st.none() | st.floats(allow_nan=False, allow_infinity=False)
ROWS = st.fixed_dictionaries(
    {
        "agent": st.text(st.characters(codec="utf-8", exclude_characters="\0")).map("n".__add__),
        "x": NUMBERS,
        "runs": st.none() | st.integers(0, 2**53),
        "a": NUMBERS,
        "b": NUMBERS,
    }
)


def stream(format, batches):
    return export(format, pa.RecordBatchReader.from_batches(SCHEMA, batches))


def exported(format, *batches):
    return b"".join(stream(format, (pa.RecordBatch.from_pylist(rows, SCHEMA) for rows in batches)))


def csv_rows(content):
    return list(csv.DictReader(io.StringIO(content.decode(), newline="")))


def numbered(first, count):
    numbers = np.arange(first, first + count)
    return pa.record_batch([["n"] * count, numbers / 3, numbers, numbers / 7, numbers / 9], SCHEMA)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(st.lists(ROWS, max_size=3), max_size=3))
def test_every_format_keeps_every_bit(batches):
    rows = [row for batch in batches for row in batch]
    assert json.loads(exported("json", *batches)) == {"items": rows, "next": None, "complete": True}
    assert pq.read_table(io.BytesIO(exported("parquet", *batches))).to_pylist() == rows
    kinds = {"agent": str, "runs": int}
    assert [
        {name: kinds.get(name, float)(text) if text else None for name, text in row.items()}
        for row in csv_rows(exported("csv", *batches))
    ] == rows


@pytest.mark.parametrize("name", ["=1+1", "+1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\r=1", '=A1,"x"'])
def test_a_name_that_looks_like_a_formula_stays_text_in_csv(name):
    row = {"agent": name, "x": -1.5}
    assert csv_rows(exported("csv", [row])) == [{"agent": "'" + name, "x": "-1.5", "runs": "", "a": "", "b": ""}]
    assert json.loads(exported("json", [row]))["items"][0]["agent"] == name


def test_a_semicolon_cannot_start_a_new_spreadsheet_cell():
    assert exported("csv", [{"agent": "a;=1"}]).splitlines()[1] == b'"a;=1",,,,'


@pytest.mark.parametrize("format", ["csv", "json", "parquet"])
def test_long_batches_keep_their_order(format):
    content = b"".join(stream(format, (numbered(first, 70_000) for first in (0, 70_000))))
    if format == "parquet":
        runs = pq.read_table(io.BytesIO(content))["runs"].to_pylist()
    else:
        runs = [int(row["runs"]) for row in (csv_rows(content) if format == "csv" else json.loads(content)["items"])]
    assert runs == list(range(140_000))


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_output_starts_before_the_input_ends(format):
    batch = numbered(0, 20_000)
    batches = iter([batch] * 1000)
    size = 0
    for piece in stream(format, batches):
        if (size := size + len(piece)) > 100_000:
            break
    assert len(list(batches)) > 980


@pytest.mark.parametrize(("format", "read"), [("json", json.load), ("parquet", pq.read_table)])
def test_a_stream_that_breaks_off_cannot_be_read_as_whole(format, read):
    def failing():
        yield numbered(0, 140_000)
        raise LookupError("deleted meanwhile")

    received = io.BytesIO()
    with pytest.raises(LookupError):
        received.writelines(stream(format, failing()))
    assert received.tell() > 100_000
    received.seek(0)
    with pytest.raises(ValueError, match=r"Expecting|magic bytes"):
        read(received)
