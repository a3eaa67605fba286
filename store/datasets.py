"""Users' tables, as Parquet in pieces. A file is kept once, however often it is uploaded."""

import io
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO, TYPE_CHECKING

from sqlalchemy import ColumnElement, Connection, delete, insert, select
from sqlalchemy.exc import IntegrityError

from banditgrid.core.errors import SpecError
from banditgrid.core.spec.limits import Limits
from banditgrid.store.database import Database, Now
from banditgrid.store.dataset_ids import checked_dataset_id, dataset_id
from banditgrid.store.errors import InUse, NotFound, check_owner
from banditgrid.store.models import DatasetInfo
from banditgrid.store.schema import dataset_pieces, datasets, experiments

if TYPE_CHECKING:
    from banditgrid.core.datasets.table import ParquetTable

_PIECE_BYTES = 2**20
_LONGEST_NAME = 200


def _named(id: str) -> ColumnElement[bool]:
    return datasets.c.id == checked_dataset_id(id)


def hold(connection: Connection, id: str) -> None:
    """Keep a dataset from being deleted until the transaction ends."""
    if not connection.scalar(select(datasets.c.id).where(_named(id)).with_for_update(read=True)):
        raise SpecError.at(("bandit", "data", "id"), str(NotFound.dataset(id)))


class DatasetStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, file: IO[bytes], name: str | None, owner: str | None, limits: Limits) -> DatasetInfo:
        """From CSV or Parquet. Raises DataError, or SpecError past a limit. A known file keeps its name and owner."""
        limits.check("dataset_bytes", file.seek(0, io.SEEK_END), "bytes of data")
        id = dataset_id(file)
        with suppress(NotFound):
            return self.get(id)

        # Only those who have data wait for Arrow to load.
        from banditgrid.core.datasets.reading import as_parquet
        from banditgrid.core.datasets.table import ParquetTable

        with as_parquet(file, limits) as parquet:
            table = ParquetTable(parquet)
            statement = insert(datasets).values(
                id=id,
                name=name and "".join(filter(str.isprintable, name[:_LONGEST_NAME])),
                owner=owner,
                rows=table.rows,
                columns=table.columns,
                types=[table.kinds[column] for column in table.columns],
                stored_bytes=parquet.seek(0, io.SEEK_END),
                created_at=Now(),
            )
            parquet.seek(0)
            # It conflicts if somebody else has stored the same file meanwhile.
            with suppress(IntegrityError), self._database.writing(slow=True) as connection:
                connection.execute(statement)
                for piece, data in enumerate(iter(partial(parquet.read, _PIECE_BYTES), b"")):
                    connection.execute(insert(dataset_pieces), {"dataset": id, "piece": piece, "data": data})
        return self.get(id)

    def get(self, id: str) -> DatasetInfo:
        with self._database.reading() as connection:
            row = connection.execute(select(datasets).where(_named(id))).first()
        if row is None:
            raise NotFound.dataset(id)
        return DatasetInfo(**row._asdict())

    def all(self) -> Sequence[DatasetInfo]:
        """Newest first."""
        with self._database.reading() as connection:
            rows = connection.execute(select(datasets).order_by(datasets.c.created_at.desc()))
            return [DatasetInfo(**row._asdict()) for row in rows]

    def delete(self, id: str, by: str | None = None) -> None:
        """Raises InUse if an experiment uses it."""
        check_owner(f"dataset {id}", self.get(id).owner, by)
        with self._database.deleting() as connection:
            connection.execute(select(datasets.c.id).where(_named(id)).with_for_update())
            if user := connection.scalar(select(experiments.c.id).where(experiments.c.dataset == id).limit(1)):
                raise InUse(f"dataset {id} is used by experiment {user}; delete its experiments first")
            connection.execute(delete(datasets).where(_named(id)))

    @contextmanager
    def opened(self, id: str) -> Iterator["ParquetTable"]:
        """On a temporary copy, so that the columns that are not read take no memory."""
        from banditgrid.core.datasets.table import ParquetTable

        with tempfile.TemporaryFile() as file:
            file.writelines(self.pieces(id))
            yield ParquetTable(file)

    def pieces(self, id: str) -> Iterator[bytes]:
        """Of its Parquet file."""
        query = select(dataset_pieces.c.data).where(dataset_pieces.c.dataset == id).execution_options(binary=True)
        for piece in range(-(-self.get(id).stored_bytes // _PIECE_BYTES)):
            with self._database.reading() as connection:
                data = connection.scalar(query.where(dataset_pieces.c.piece == piece))
            if data is None:
                raise NotFound.dataset(id)
            yield data
