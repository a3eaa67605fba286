"""A table in any of the forms that users hold one, as a file to upload."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeAlias

from banditgrid.core.errors import DataError

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

TableLike: TypeAlias = "str | os.PathLike[str] | pd.DataFrame | pa.Table"


@contextmanager
def as_file(table: TableLike, folder: Path) -> Iterator[tuple[IO[bytes], str | None]]:
    """With its name, if it has one. A path counts from `folder`."""
    if not isinstance(table, str | os.PathLike):
        with tempfile.TemporaryFile() as written:
            _write_parquet(table, written)
            yield written, None
        return
    path = folder / os.path.expanduser(table)
    if not os.path.isfile(path):  # a pipe could not be read twice
        raise DataError(f"there is no file {str(path)!r}")
    if not os.access(path, os.R_OK):
        raise DataError(f"{str(path)!r} cannot be read: permission denied")
    with path.open("rb") as file:
        yield file, path.name.encode(errors="replace").decode()


def _write_parquet(table: object, file: IO[bytes]) -> None:
    import pyarrow as pa
    from pyarrow.parquet import write_table

    if not hasattr(table, "__arrow_c_stream__"):
        raise DataError(f"data is a file's path, a DataFrame or an Arrow table, not a {type(table).__name__}")
    try:
        arrow = pa.Table.from_pandas(table, preserve_index=False) if hasattr(table, "iloc") else pa.table(table)
        # The metadata names versions of libraries, and would give the same table another id.
        write_table(arrow.replace_schema_metadata(), file, compression="zstd", row_group_size=2**18)
    except (pa.ArrowException, ValueError, TypeError, OverflowError) as error:
        raise DataError(f"the table cannot be stored: {'; '.join(map(str, error.args))[:300]}") from None
