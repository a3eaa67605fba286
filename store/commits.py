"""Storing what a chunk found. Each function is one transaction, and does nothing if another worker was first."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from sqlalchemy import Connection, bindparam, insert, select

from banditgrid.core.errors import Stopped
from banditgrid.core.results.manifest import Manifest
from banditgrid.core.results.partial import Partial
from banditgrid.core.results.tables import Rows
from banditgrid.store import summary_rows
from banditgrid.store.chunks import REMOVE, Claim, Work, add
from banditgrid.store.database import Database
from banditgrid.store.pages import encode
from banditgrid.store.parts import Parts
from banditgrid.store.schema import experiments, pages, unfinished

# The lock holds off a delete, and comes before the chunk's so that the two cannot deadlock.
_STILL_WANTED = (
    select(experiments.c.id)
    .where(experiments.c.id == bindparam("owner"), unfinished)
    .with_for_update(read=True, key_share=True)
)
_ADD_PAGE = insert(pages)


class Commits:
    def __init__(self, database: Database) -> None:
        self._database = database

    def results(self, claim: Claim, manifest: Manifest, tables: Mapping[str, Iterable[Rows]]) -> None:
        """Finish a range of cells."""
        with self._database.writing() as connection:
            if not _remove(connection, claim):
                return
            pieces = ((name, rows) for name, own in tables.items() for rows in own)
            write_rows(connection, claim.experiment, manifest, pieces)
            if not claim.chunk.is_whole:
                _parts(connection, claim).clear()

    def part(self, claim: Claim, partials: Sequence[Partial], worker: str, seconds: float) -> Claim | None:
        """Store some of a range's runs. Whoever stores the last of them gets the claim to its conclusion.

        That is a chunk like any other, so if this worker dies first, another concludes.
        """
        chunk = claim.chunk
        with self._database.writing() as connection:
            if not _remove(connection, claim):
                return None
            if max(map(_parts(connection, claim).add, partials)) < chunk.goal:
                return None
            conclusion = chunk._replace(first_run=chunk.goal, stop_run=chunk.goal)
            held = {"state": "running", "holder": worker, "seconds": seconds, "attempts": 1}
            id = add(connection, claim.experiment, Work(conclusion, 0, 0), **held)
        return Claim(id, claim.experiment, 1, conclusion)

    def next_round(self, claim: Claim, so_far: Partial, more: Work) -> None:
        """Keep a range's merged runs, and add the work that `precision` still asks for."""
        with self._database.writing() as connection:
            if _remove(connection, claim):
                _parts(connection, claim).clear()
                _parts(connection, claim).add(so_far)
                add(connection, claim.experiment, more)

    def parts(self, claim: Claim) -> Iterator[Partial]:
        """A range's stored parts in the order of their runs, read one at a time."""
        with self._database.reading() as connection:
            yield from _parts(connection, claim).all(claim.chunk.goal)


def write_rows(connection: Connection, experiment: str, manifest: Manifest, pieces: Iterable[tuple[str, Rows]]) -> None:
    """Each piece comes with the name of its table."""
    for name, rows in pieces:
        for page in encode(experiment, name, rows):
            connection.execute(_ADD_PAGE, page)
        if name == "summary":
            summary_rows.write(connection, experiment, manifest, rows)


def _remove(connection: Connection, claim: Claim) -> bool:
    if connection.scalar(_STILL_WANTED, {"owner": claim.experiment}) is None:
        raise Stopped("the experiment has ended")
    return connection.execute(REMOVE, {"chunk": claim.id}).rowcount == 1


def _parts(connection: Connection, claim: Claim) -> Parts:
    return Parts(connection, claim.experiment, claim.chunk.first)
