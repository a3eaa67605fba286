"""CSV as people save it. CleverCSV finds the delimiter and Arrow parses; neither is ever given a path."""

import codecs
import csv
import io
import os
import re
import statistics
from collections import deque
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import count, islice
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
from clevercsv import Detector
from pyarrow import csv as arrow_csv

from banditgrid.core.datasets.table import refuse_cell
from banditgrid.core.errors import DataError
from banditgrid.core.spec.literals import shown

_SAMPLE_BYTES, _SAMPLE_LINES = 2**17, 60
_DELIMITERS = ",;\t|"
_LONG_WORD = re.compile(rf'[^{_DELIMITERS}"\r\n]{{40,}}')  # the sniffer's time grows with the square of a cell's length
_MOST_BLANK_ROWS = 2**20  # that are ragged, as each takes a call; a spreadsheet has no more rows
_BLOCK_BYTES = 2**19  # the longest row. Arrow reads 32 blocks ahead
_TYPES = (pa.int64(), pa.float64(), pa.bool_(), pa.string())  # a column gets the first that fits all its cells
_NO_NUMBER = pa.array(arrow_csv.ConvertOptions().null_values)  # NA, #N/A, null and the like
_NOT_TEXT = "the file is neither Parquet nor CSV in UTF-8; from a spreadsheet, save it as 'CSV UTF-8'"


class CsvFile:
    """Raises DataError. Columns with no name, such as the index that pandas writes, are left out."""

    def __init__(self, file: IO[bytes]) -> None:
        # Arrow reads ahead on another thread, so every read names its own place.
        self._size, self._file = file.seek(0, os.SEEK_END), pa.PythonFile(file, "r")
        sample = self._file.read_at(_SAMPLE_BYTES, 0).decode("utf-8-sig", errors="replace")
        if "\0" in sample:
            raise DataError(_NOT_TEXT)
        _check_utf8(file)
        lines = [*islice(io.StringIO(sample, newline=""), _SAMPLE_LINES)]
        dialect = Detector().detect(_LONG_WORD.sub("x", "".join(lines)), delimiters=[*_DELIMITERS])
        self._delimiter = (dialect and dialect.delimiter) or ","

        reader = csv.reader(lines, delimiter=self._delimiter)
        numbered = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
        rows = {line: cells for line, cells in numbered if any(cells)}
        if not rows:
            raise DataError("the file is empty")
        self._header_line = _header_line(rows)
        self._header = rows[self._header_line]
        self.columns = [name for name in self._header if name]
        self._decimal_comma = _has_decimal_commas([cell for row in rows.values() for cell in row], self._delimiter)

    def texts(self) -> Iterator[pa.Table]:
        """The rows that are not empty, some megabytes at a time, with each cell as trimmed text."""
        rows, last_cell = 0, ""
        for table in self._parsed():
            last_cell = table[-1][-1].as_py() if len(table) else last_cell
            table = self._trimmed(table)
            rows += len(table)
            yield table
            del table  # before the next is read
        end = self._file.read_at(64, max(0, self._size - 64)).rstrip()
        if "\n" in last_cell and not end.endswith(b'"'):  # Arrow takes all the rest as one cell
            refuse_cell(rows - 1, self._header[-1], "a quote opens here and is never closed")

    def schema(self, tables: Iterable[pa.Table]) -> pa.Schema:
        """The types that fit these `texts`."""
        fitting = dict.fromkeys(self.columns, _TYPES[:-1])
        for table in tables:
            for name, types in fitting.items():
                fitting[name] = tuple(type for type in types if self._fits(table[name], type))
        return pa.schema((name, (*types, _TYPES[-1])[0]) for name, types in fitting.items())

    def typed(self, table: pa.Table, schema: pa.Schema) -> pa.Table:
        """Raises ArrowInvalid if a cell of these `texts` does not fit."""
        return pa.table([self._cast(table[field.name], field.type) for field in schema], schema=schema)

    def _trimmed(self, table: pa.Table) -> pa.Table:
        named = (column for name, column in zip(self._header, table.columns, strict=True) if name)
        columns = [pc.utf8_trim_whitespace(column) for column in named]
        filled = pc.greater(reduce(pc.max_element_wise, map(pc.binary_length, columns)), 0)
        table = pa.table(columns, self.columns)
        return table if pc.all(filled).as_py() else table.filter(filled)

    def _fits(self, cells: pa.ChunkedArray, type: pa.DataType) -> bool:
        try:
            self._cast(cells[:64], type)  # Arrow is slow to fail on many
            self._cast(cells, type)
        except pa.ArrowInvalid:
            return False
        return True

    def _cast(self, cells: pa.ChunkedArray, type: pa.DataType) -> pa.ChunkedArray:
        missing = pc.equal(cells, "") if type == pa.string() else pc.is_in(cells, _NO_NUMBER)
        if pc.any(missing).as_py():
            cells = pc.if_else(missing, None, cells)
        if type == pa.float64() and self._decimal_comma:  # a point then separates thousands, and must not pass
            cells = pc.replace_substring(pc.replace_substring(cells, ".", "'"), ",", ".")
        if type != pa.string():
            return cells.cast(type)
        # A Mac may write é as e and an accent, and a web page a space that does not break. Neither is another value.
        return pc.replace_substring(pc.utf8_normalize(cells, "NFC"), "\N{NO-BREAK SPACE}", " ")

    def _parsed(self) -> Iterator[pa.Table]:
        ragged, skipped = [], count()

        def skip_if_empty(row: arrow_csv.InvalidRow) -> str:
            if not row.text.replace(self._delimiter, "").strip() and next(skipped) < _MOST_BLANK_ROWS:
                return "skip"
            ragged.append(row)
            return "error"

        places = [str(place) for place in range(len(self._header))]
        blocks = min(max(4, len(places) // 8), 16)  # at once: they take memory, but each time every column takes calls
        try:
            with arrow_csv.open_csv(
                self._file.get_stream(0, self._size),
                arrow_csv.ReadOptions(
                    use_threads=False,
                    block_size=_BLOCK_BYTES,
                    skip_rows=self._header_line,
                    column_names=places,
                ),
                arrow_csv.ParseOptions(
                    delimiter=self._delimiter, newlines_in_values=True, invalid_row_handler=skip_if_empty
                ),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(places, pa.string())),
            ) as reader:
                for first in reader:
                    yield pa.Table.from_batches([first, *islice(reader, blocks - 1)])
        except pa.ArrowInvalid as error:
            if ragged:
                self._refuse_ragged(ragged[0])
            remedy = "it needs a header and rows, with quotes in pairs"
            raise DataError(f"the file cannot be read as CSV ({str(error)[:200]}); {remedy}") from None

    def _refuse_ragged(self, row: arrow_csv.InvalidRow) -> None:
        column = self._header[min(row.actual_columns, row.expected_columns - 1)]
        where = "ends before" if row.actual_columns < row.expected_columns else "goes on after"
        counts = (
            f"{row.actual_columns:,} cell{'s' * (row.actual_columns > 1)} for the header's {row.expected_columns:,}"
        )
        fault = f"the row {where} this column, with {counts}: {shown(row.text)}"
        refuse_cell(row.number - self._header_line - 1, column, fault)


def _check_utf8(file: IO[bytes]) -> None:
    """Arrow would not show the place."""
    file.seek(0)
    try:
        deque(codecs.iterdecode(iter(lambda: file.read(_BLOCK_BYTES), b""), "utf-8"), maxlen=0)
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 20) : error.end + 20].decode(errors="replace")
        raise DataError(f"{_NOT_TEXT}. The fault is in {shown(near)}") from None


def _header_line(rows: dict[int, list[str]]) -> int:
    """A title is shorter than most rows, though a spreadsheet pads it with empty cells."""
    lengths = {line: max(place for place, cell in enumerate(row) if cell) for line, row in rows.items()}
    usual = statistics.median_low(lengths.values())
    return next(line for line, length in lengths.items() if length >= usual)


def _has_decimal_commas(cells: list[str], delimiter: str) -> bool:
    """Whether more numbers show a comma than a point. 1.234 and, except between semicolons, 1,234 may be thousands."""

    def showing(mark: str, thousands: bool) -> int:
        numbers = (cell for cell in cells if re.fullmatch(rf"[-+]?\d*[{mark}]\d+([eE][-+]?\d+)?", cell))
        return sum(not (thousands and re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", cell)) for cell in numbers)

    return showing(",", thousands=delimiter != ";") > showing(".", thousands=True)
