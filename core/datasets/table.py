"""A table in a Parquet file, read one column at a time. A bad cell is refused with its row and its column."""

from collections.abc import Iterator
from typing import IO, Literal, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow.parquet import ParquetFile

from banditgrid.core.errors import DataError
from banditgrid.core.spec.domains import Floats
from banditgrid.core.spec.literals import LARGEST, shown

Kind = Literal["number", "text", "other"]

_PANDAS_INDEX = "__index_level_"
_NUMERIC = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean, pa.types.is_null)
_TEXTUAL = (pa.types.is_string, pa.types.is_large_string, pa.types.is_string_view, pa.types.is_temporal)


def refuse_cell(index: int, column: str, fault: str) -> NoReturn:
    raise DataError(f"row {index + 1:,} of the data, column {shown(column)}: {fault}")


class ParquetTable:
    """Raises DataError."""

    def __init__(self, file: IO[bytes]) -> None:
        try:
            plain = ParquetFile(file)
            fields = [field for field in plain.schema_arrow if not field.name.startswith(_PANDAS_INDEX)]
            self.columns = [field.name for field in fields]
            self.kinds = {field.name: _kind(field.type) for field in fields}
            # As dictionaries, long texts that repeat take their room only once.
            texts = [name for name, kind in self.kinds.items() if kind == "text"]
            self._file = ParquetFile(
                file, metadata=plain.metadata, read_dictionary=texts, buffer_size=2**20, pre_buffer=False
            )
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise _damaged(error) from None
        self.rows: int = plain.metadata.num_rows

    @property
    def unpacked_bytes(self) -> int:
        return sum(self._file.metadata.row_group(group).total_byte_size for group in range(self._file.num_row_groups))

    def numbers(self, column: str) -> Floats:
        """Of a column whose kind is "number"."""
        numbers = np.empty(self.rows)
        for start, cells in self._pieces(column):
            piece = numbers[start : start + len(cells)]
            piece[:] = cells.cast(pa.float64(), safe=False).to_numpy()
            for at in np.flatnonzero(np.abs(piece) > LARGEST)[:1].tolist():
                refuse_cell(start + at, column, f"{shown(float(piece[at]))} is not between -1e100 and 1e100")
        return numbers

    def values(self, column: str, most: int) -> pa.Array:
        """The different values, in the order that they appear. Reading stops soon after `most` of them."""
        found = None
        for _, cells in self._pieces(column):
            new = cells.unique().cast(_plain_type(cells.type))
            found = new if found is None else pa.concat_arrays([found, new]).unique()
            if len(found) > most:
                break
        return found

    def places(self, column: str, values: pa.Array) -> NDArray[np.int32]:
        """Where each row's cell is among `values`, or -1."""
        places = np.empty(self.rows, np.int32)
        for start, cells in self._pieces(column):
            places[start : start + len(cells)] = pc.index_in(cells, values).fill_null(-1).to_numpy()
        return places

    def refuse_first(self, column: str, value: pa.Scalar, fault: str) -> NoReturn:
        """The first cell that has this value."""
        refuse_cell(int(self.places(column, pa.array([value])).argmax()), column, f"{shown(value.as_py())} {fault}")

    def _pieces(self, column: str) -> Iterator[tuple[int, pa.Array]]:
        start = 0
        try:
            for batch in self._file.iter_batches(columns=[column], use_threads=False):
                cells = batch.column(column)
                if pa.types.is_temporal(cells.type):
                    cells = cells.cast(pa.string())
                if (at := pc.index(cells.is_null(nan_is_null=True), True).as_py()) >= 0:
                    refuse_cell(start + at, column, "the value is missing; fill it in, or remove the row")
                yield start, cells
                start += len(cells)
        except (pa.ArrowException, OSError) as error:
            raise _damaged(error) from None
        if start != self.rows:
            raise _damaged(f"column {shown(column)} has {start:,} of {self.rows:,} rows")


def _plain_type(type: pa.DataType) -> pa.DataType:
    return type.value_type if pa.types.is_dictionary(type) else type


def _kind(type: pa.DataType) -> Kind:
    plain = _plain_type(type)
    if any(fits(plain) for fits in _NUMERIC):
        return "number"
    return "text" if any(fits(plain) for fits in _TEXTUAL) else "other"


def _damaged(cause: object) -> DataError:
    return DataError(f"the Parquet file is damaged: {str(cause)[:200]}")
